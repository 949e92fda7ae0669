package kernels

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long a thread polls before it sleeps or exits. Waking a sleeping
// one takes tens of microseconds, as long as a step of a factorisation does.
const patience = 200 * time.Microsecond

// A crew is the helpers of a team. They start on demand, and linger between loops.
type crew struct {
	size      int          // the helpers and one caller
	busy      atomic.Int32 // helpers at work, at most size-1, less a caller that sleeps
	late      atomic.Int32 // those of them whose loop has ended without them
	lingering atomic.Int32 // helpers that poll offers, less the offers made to them
	offers    chan *loop

	// slept says that a caller has, since the last offer. It may have woken on a helper's CPU.
	slept      atomic.Bool
	formed     time.Time
	yieldsFrom atomic.Int64 // a time since then
}

func newCrew(size int) *crew {
	return &crew{size: size, offers: make(chan *loop, min(size, 1024)), formed: time.Now()}
}

// hire reserves a helper, if one is idle.
func (c *crew) hire() bool {
	if int(c.busy.Load())+1 >= c.size { // which leaves the cache line shared
		return false
	}
	if int(c.busy.Add(1)) < c.size {
		return true
	}
	c.busy.Add(-1)
	return false
}

// offer hands a loop to so many helpers that have been hired: to those that linger, and then to new ones.
func (c *crew) offer(l *loop, helpers int) {
	lingering := 0
	for lingering < helpers && c.claimLingering() {
		lingering++
	}
	woken := lingering < helpers || c.slept.Load()
	if woken {
		c.slept.Store(false)
		l.seats = newSeats()
	}
	for range lingering {
		c.offers <- l
	}
	for range helpers - lingering {
		go c.serve(l)
	}
	if woken {
		go func() {}() // Go keeps its newest goroutine from other threads for about 50 µs
		c.makeWay()
	}
}

// makeWay lets a helper start if it waits for the caller's CPU. On a busy machine another
// program gets that turn instead, so a long wait is not risked again for a hundred times as long.
func (c *crew) makeWay() {
	start := time.Since(c.formed)
	if start < time.Duration(c.yieldsFrom.Load()) {
		return
	}
	yieldCPU()
	if wait := time.Since(c.formed) - start; wait > 2*patience {
		c.yieldsFrom.Store(int64(start + 100*wait))
	}
}

func (c *crew) claimLingering() bool {
	for {
		count := c.lingering.Load()
		if count == 0 {
			return false
		}
		if c.lingering.CompareAndSwap(count, count-1) {
			return true
		}
	}
}

// serve is the life of a helper.
func (c *crew) serve(l *loop) {
	for l != nil {
		inTime := l.enter()
		if inTime {
			l.work()
		}
		c.lingering.Add(1)
		c.busy.Add(-1)
		if inTime {
			l.leave(1)
		} else {
			c.late.Add(-1)
		}
		l = c.awaitOffer()
	}
}

// awaitOffer returns the next loop, or nil if none comes soon.
func (c *crew) awaitOffer() (l *loop) {
	offered := poll(func() bool {
		select {
		case l = <-c.offers:
			return true
		default:
			return false
		}
	}, runtime.Gosched)
	if offered || c.claimLingering() {
		return l
	}
	return <-c.offers // this helper has been claimed, so the offer is on its way
}

// poll reports whether ready turned true in time. Now and then it calls pause.
func poll(ready func() bool, pause func()) bool {
	const triesPerPause = 2048
	for start := time.Now(); time.Since(start) < patience; pause() {
		for range triesPerPause {
			if ready() {
				return true
			}
		}
	}
	return false
}
