package kernels

import (
	"sync"
	"sync/atomic"
)

// A loop is one call of For that has helpers.
type loop struct {
	team  *Team
	count int
	task  func(i int)
	// outermost says that no other loop had a helper, so all that the team does is part of this one.
	outermost bool

	// seats, unless nil, keep apart the threads that have just woken.
	seats *seats

	next     atomic.Int64
	fault    atomic.Pointer[unwinding] // the first
	expected atomic.Int32              // helpers that are still to come, if it is positive
	working  atomic.Int32              // helpers that have not left
	left     sync.WaitGroup            // the same, to sleep on
}

func (l *loop) expect(helpers int) {
	l.expected.Store(int32(helpers))
	l.working.Store(int32(helpers))
	l.left.Add(helpers)
}

// enter comes before a helper's first task. It reports whether the caller still expects it.
func (l *loop) enter() bool {
	if l.seats != nil {
		l.seats.take()
	}
	return l.expected.Add(-1) >= 0
}

// work takes tasks until none is left or one has failed.
func (l *loop) work() {
	err := Guard(func() {
		for l.fault.Load() == nil {
			i := int(l.next.Add(1)) - 1
			if i >= l.count {
				return
			}
			l.team.Check()
			l.task(i)
		}
	})
	if err != nil {
		l.fault.CompareAndSwap(nil, &unwinding{err})
	}
}

func (l *loop) leave(helpers int32) {
	l.working.Add(-helpers)
	l.left.Add(-int(helpers))
}

// wait returns once the helpers that came in time have left. If that takes long, the last tasks may hire one more in the caller's place.
func (l *loop) wait() {
	if absent := l.expected.Swap(0); absent > 0 {
		l.team.crew.late.Add(absent)
		l.leave(absent)
	}
	// It lets no other goroutine run: a caller from C is locked to its thread, and would have to wake another for that.
	if poll(func() bool { return l.working.Load() == 0 }, func() {}) {
		return
	}
	if l.outermost {
		l.team.crew.busy.Add(-1)
		defer l.team.crew.busy.Add(1)
	}
	l.left.Wait()
	l.team.crew.slept.Store(true)
}
