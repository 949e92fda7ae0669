package kernels

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// A Team bounds the threads that kernels use. Nested and concurrent loops share
// its helpers, so a parallel batch of parallel solves never oversubscribes.
// The nil Team runs everything on the caller.
type Team struct {
	crew *crew           // nil if the caller works alone
	ctx  context.Context // nil if nothing stops the work
	solo *Team           // the same team without its helpers
}

// NewTeam returns a team of the given size, the caller included.
func NewTeam(threads int) *Team {
	if threads <= 1 {
		return &Team{}
	}
	return &Team{crew: newCrew(threads)}
}

// Until returns a team with the same helpers whose work stops when ctx is done.
// Such work must run under [Guard].
func (t *Team) Until(ctx context.Context) *Team {
	if t == nil {
		t = &Team{}
	}
	if ctx.Done() == nil {
		return t
	}
	solo := &Team{ctx: ctx}
	solo.solo = solo
	return &Team{crew: t.crew, ctx: ctx, solo: solo}
}

// Size returns the number of threads.
func (t *Team) Size() int {
	if t == nil || t.crew == nil {
		return 1
	}
	return t.crew.size
}

// available returns how many threads a loop would get at this moment. No result may depend on it.
func (t *Team) available() int {
	if t.Size() == 1 {
		return 1
	}
	atWork := t.crew.busy.Load() - t.crew.late.Load()
	return max(t.crew.size-max(int(atWork), 0), 1)
}

// alone returns the team without its helpers. Unlike nil, it still stops with its context.
func (t *Team) alone() *Team {
	if t == nil {
		return nil
	}
	return t.solo
}

// forWork drops the helpers when the multiply-adds would not pay for waking one.
func (t *Team) forWork(multiplyAdds int) *Team {
	if multiplyAdds < 1<<20 {
		return t.alone()
	}
	return t
}

// An unwinding is the panic that carries an error up to [Guard].
type unwinding struct{ cause error }

// Check unwinds to [Guard] if the team's context is done. Loops call it between tasks.
func (t *Team) Check() {
	if t == nil || t.ctx == nil {
		return
	}
	if err := t.ctx.Err(); err != nil {
		panic(unwinding{err})
	}
}

// Guard runs work, and returns as an error its cancellation or a panic on any of its threads.
func Guard(work func()) (err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case unwinding:
			err = fault.cause
		default:
			err = fmt.Errorf("internal error, please report it: %v\n%s", fault, debug.Stack())
		}
	}()
	work()
	return nil
}

// For runs task(0) … task(n-1), handed out in order to the caller and to any
// helpers that are idle, or the first that become so. If a task panics, For does once the running ones have ended.
func (t *Team) For(n int, task func(i int)) {
	first := 0
	for ; first < n && (first == n-1 || !t.hire()); first++ {
		t.Check()
		task(first)
	}
	if first >= n {
		return
	}
	l := &loop{team: t, count: n, task: task, outermost: t.crew.busy.Load() == 1}
	l.next.Store(int64(first))
	helpers := 1
	for first+helpers < n-1 && t.hire() {
		helpers++
	}
	l.expect(helpers)
	t.crew.offer(l, helpers)
	l.work()
	l.wait()
	if fault := l.fault.Load(); fault != nil {
		panic(*fault)
	}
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
	for t.Size() > 1 && t.crew.late.Load() > 0 {
		runtime.Gosched()
	}
	threads := 1
	for t.hire() {
		threads++
	}
	if threads > 1 {
		defer t.crew.busy.Add(int32(1 - threads))
	}
	task(threads)
}

func (t *Team) hire() bool { return t.Size() > 1 && t.crew.hire() }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, b int) int { return ceilDiv(a, b) * b }
