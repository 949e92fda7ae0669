package kernels

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAPanicOnAnyThreadReachesTheCaller(t *testing.T) {
	team := NewTeam(4)
	for faulty := range 8 {
		err := Guard(func() {
			team.For(8, func(i int) {
				team.For(3, func(j int) {
					if i == faulty && j == 2 {
						panic("planted")
					}
				})
			})
		})
		if err == nil || !strings.Contains(err.Error(), "planted") {
			t.Errorf("a panic in task %d gave %v", faulty, err)
		}
	}
	var done atomic.Int32
	team.For(100, func(int) { done.Add(1) })
	if done.Load() != 100 {
		t.Errorf("afterwards the team ran %d of 100 tasks", done.Load())
	}
}

// A countedContext is done from its limit-th check on.
type countedContext struct {
	context.Context
	checks atomic.Int64
	limit  int64
}

func (c *countedContext) Err() error {
	if c.checks.Add(1) >= c.limit {
		return context.Canceled
	}
	return nil
}

func TestAnSVDStopsAtAnyStage(t *testing.T) {
	const n, threads = 150, 3
	run := func(limit int64) (checks int64, err error) {
		ctx := &countedContext{Context: t.Context(), limit: limit}
		a := gaussian[float64](seeded(), n, n).oriented(true)
		u, v := gaussian[float64](seeded(), n, n), gaussian[float64](seeded(), n, n)
		err = Guard(func() { SVD(NewTeam(threads).Until(ctx), a, u, make([]float64, n), v, nil) })
		return ctx.checks.Load(), err
	}
	all, err := run(1 << 62)
	if err != nil || all < n {
		t.Fatalf("a whole SVD checked its context %d times, and gave %v", all, err)
	}
	for limit := int64(1); limit < all*9/10; limit += all / 10 {
		checks, err := run(limit)
		if !errors.Is(err, context.Canceled) || checks > limit+2*threads {
			t.Errorf("cancelled at check %d, it went on to %d and gave %v", limit, checks, err)
		}
	}
}

func TestALoopHiresHelpersThatBecomeIdle(t *testing.T) {
	// In turn the caller and the helper end first. The other's inner loop dawdles until two threads meet in it.
	for short := range 2 {
		team := NewTeam(2)
		var started, inside atomic.Int32
		var met atomic.Bool
		team.For(2, func(i int) {
			for started.Add(1); started.Load() < 2; {
				runtime.Gosched()
			}
			if i == short {
				return
			}
			team.For(10_000, func(int) {
				if inside.Add(1) == 2 {
					met.Store(true)
				}
				if !met.Load() {
					time.Sleep(time.Millisecond)
				}
				inside.Add(-1)
			})
		})
		if !met.Load() || team.available() != 2 {
			t.Errorf("with task %d short, met is %t, and %d threads are available afterwards", short, met.Load(), team.available())
		}
	}
}

func TestALoopDoesNotWaitForAHelperThatNeverCame(t *testing.T) {
	team := NewTeam(2)
	team.crew.lingering.Store(1) // so the offer goes to a helper that does not exist
	done := 0
	team.For(5, func(int) { done++ })
	if done != 5 || team.available() != 2 {
		t.Errorf("%d of 5 tasks ran, and %d threads are available", done, team.available())
	}
	team.crew.serve(<-team.crew.offers)
	if done != 5 || team.crew.busy.Load() != 0 || team.crew.late.Load() != 0 {
		t.Errorf("once it has come, %d tasks have run, and %d helpers are busy", done, team.crew.busy.Load())
	}
}

// After a pause the helpers have gone, and their CPUs are asleep.
func BenchmarkGemmAfterAPause(b *testing.B) {
	const n = 400
	team, a, c := NewTeam(runtime.GOMAXPROCS(0)), gaussian[float64](seeded(), n, n), gaussian[float64](seeded(), n, n)
	for _, pause := range []time.Duration{0, 20 * time.Millisecond} {
		b.Run(pause.String(), func(b *testing.B) {
			var working time.Duration
			for b.Loop() {
				time.Sleep(pause)
				start := time.Now()
				Gemm(team, 1, a, a, 0, c)
				working += time.Since(start)
			}
			b.ReportMetric(float64(working)/float64(b.N), "ns/op")
		})
	}
}

func TestNestedLoopsKeepToTheTeamsSize(t *testing.T) {
	const size = 3
	team := NewTeam(size)
	var inside, excess, done atomic.Int32
	team.For(4, func(i int) {
		team.For(2+i, func(j int) {
			team.For(3, func(int) {
				if inside.Add(1) > size {
					excess.Add(1)
				}
				time.Sleep(time.Duration(j) * 2 * patience)
				inside.Add(-1)
				done.Add(1)
			})
		})
	})
	if excess.Load() > 0 || done.Load() != 42 {
		t.Errorf("%d of 42 tasks ran, and %d of them beyond the team's size", done.Load(), excess.Load())
	}
}
