package kernels

import (
	"fmt"
	"testing"
)

func TestGemmSmallGivesTheBitsOfGemm(t *testing.T) {
	withEachSet(t, testGemmSmall[float64], testGemmSmall[float32])
}

func testGemmSmall[T Float](t *testing.T) {
	const count = 7
	random, taken := seeded(), 0
	filled := func(rows, cols int) Batch[T] {
		b := newBatch[T](random, count, rows, cols)
		for k := range count {
			Copy(nil, b.member(k), gaussian[T](random, rows, cols))
		}
		return b
	}
	for trial := range 200 {
		m, n, inner := 2+random.IntN(12), 2+random.IntN(12), 1+random.IntN(12)
		a, b, c, beta := filled(m, inner), filled(inner, n), filled(m, n), T(trial%2)
		if trial%5 == 0 { // one B serves all
			b.Stride = 0
		}
		var want []Matrix[T]
		for k := range count {
			want = append(want, c.member(k).clone())
			Gemm(nil, 2, a.member(k), b.member(k), beta, want[k])
		}
		if !GemmSmall(NewTeam(2), 2, a, b, beta, c) {
			continue
		}
		taken++
		for k := range count {
			expectEntries(t, fmt.Sprint("member ", k, " of ", m, n, inner), c.member(k), want[k].get, 0)
		}
	}
	if taken == 0 && microFor[T]().lanes.width > 1 {
		t.Error("no batch was small enough")
	}
}
