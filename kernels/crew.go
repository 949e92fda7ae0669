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
	lingering atomic.Int32 // helpers that poll offers, less the offers made to them
	offers    chan *loop
}

func newCrew(size int) *crew { return &crew{size: size, offers: make(chan *loop, min(size, 1024))} }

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

// offer hands a loop to a lingering helper, or else to a new one.
func (c *crew) offer(l *loop) {
	if c.claimLingering() {
		c.offers <- l
		return
	}
	go c.serve(l)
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
		l.work()
		c.lingering.Add(1)
		c.busy.Add(-1)
		l.leave()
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
	})
	if offered || c.claimLingering() {
		return l
	}
	return <-c.offers // this helper has been claimed, so the offer is on its way
}

// poll reports whether ready turned true in time. Other goroutines may run meanwhile.
func poll(ready func() bool) bool {
	const triesPerYield = 2048
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range triesPerYield {
			if ready() {
				return true
			}
		}
	}
	return false
}
