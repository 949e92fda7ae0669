package linalg

import (
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func (b *ballast) held() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return len(b.blocks) * ballastBlock
}

func (b *ballast) countMany(calls, bytes int) {
	for range calls {
		runtime.KeepAlive(unzeroed[float64](min(bytes, 1<<20) / 8))
		b.count(bytes)
	}
}

func TestBallastFollowsALoopOfLargeResults(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 40))
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	synctest.Test(t, func(t *testing.T) {
		var b ballast
		expect := func(what string, want int) {
			if got := b.held(); got != want {
				t.Errorf("%s: the ballast is %d bytes, not %d", what, got, want)
			}
		}
		b.countMany(10_000, 4<<10)
		b.countMany(40, 1<<30)
		b.countMany(1, 1<<20)
		expect("after tiny and huge results, and one between", 0)

		b.countMany(400, 1<<20)
		expect("in a loop", mostBallast)

		time.Sleep(2 * ballastRest)
		expect("after a rest", 0)

		debug.SetMemoryLimit(256 << 20)
		b.countMany(40, 1<<20)
		expect("under a tight memory limit", 0)
	})
}
