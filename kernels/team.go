package kernels

import (
	"sync"
	"sync/atomic"
)

// A Team bounds the threads that kernels use. Nested and concurrent loops share
// its helpers, so a parallel batch of parallel solves never oversubscribes.
// The nil Team runs everything on the caller.
type Team struct {
	size int
	busy atomic.Int32 // helpers at work, at most size-1
}

// NewTeam returns a team of the given size, the caller included.
func NewTeam(threads int) *Team { return &Team{size: max(threads, 1)} }

// Size returns the number of threads.
func (t *Team) Size() int {
	if t == nil {
		return 1
	}
	return t.size
}

// For runs task(0) … task(n-1), handed out in order to the caller and to any
// helpers that are idle.
func (t *Team) For(n int, task func(i int)) {
	if n <= 1 || !t.hire() {
		for i := range n {
			task(i)
		}
		return
	}
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(i)
		}
	}
	var helpers sync.WaitGroup
	for hired := 1; ; hired++ {
		helpers.Go(func() {
			defer t.busy.Add(-1)
			work()
		})
		if hired == n-1 || !t.hire() {
			break
		}
	}
	work()
	helpers.Wait()
}

// Ranges covers [0, n) with calls of task on ranges of the given length.
func (t *Team) Ranges(n, length int, task func(lo, hi int)) {
	if n <= length {
		task(0, n)
		return
	}
	t.For(ceilDiv(n, length), func(i int) { task(i*length, min(n, (i+1)*length)) })
}

// Lend keeps the idle helpers idle during a task that starts threads of its own,
// and tells it how many it may use, the caller included.
func (t *Team) Lend(task func(threads int)) {
	threads := 1
	for t.hire() {
		threads++
	}
	if threads > 1 {
		defer t.busy.Add(int32(1 - threads))
	}
	task(threads)
}

func (t *Team) hire() bool {
	if t.Size() == 1 {
		return false
	}
	if int(t.busy.Add(1)) < t.size {
		return true
	}
	t.busy.Add(-1)
	return false
}

// forWork drops the helpers when the multiply-adds would not pay for waking one.
func (t *Team) forWork(multiplyAdds int) *Team {
	if multiplyAdds < 1<<20 {
		return nil
	}
	return t
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, b int) int { return ceilDiv(a, b) * b }
