package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// withEachSet runs a test on each set of micro-kernels that this CPU can run.
func withEachSet(t *testing.T, tests ...func(*testing.T)) {
	defer func(detected instructionSet) { active = detected }(active)
	for _, active = range append(available(), portable) {
		for _, test := range tests {
			t.Run(active.name, test)
		}
	}
}

func eps[T Float]() float64 {
	if sizeOf[T]() == 4 {
		return 0x1p-23
	}
	return 0x1p-52
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// guarded returns a matrix whose padding is NaN, and that ends where its slice does.
func guarded[T Float](rows, cols int, columnMajor bool, entry func(i, j int) float64) Matrix[T] {
	if columnMajor {
		return guarded[T](cols, rows, false, func(i, j int) float64 { return entry(j, i) }).T()
	}
	m := RowMajor(slices.Clip(slices.Repeat([]T{T(math.NaN())}, max(rows*(cols+3)-3, 0))), rows, cols, cols+3)
	for i := range rows {
		for j := range cols {
			*m.At(i, j) = T(entry(i, j))
		}
	}
	return m
}

// gaussian returns a guarded matrix of standard normals in either orientation.
func gaussian[T Float](random *rand.Rand, rows, cols int) Matrix[T] {
	return guarded[T](rows, cols, random.IntN(2) == 0, func(_, _ int) float64 { return random.NormFloat64() })
}

func (m Matrix[T]) get(i, j int) float64 { return float64(*m.At(i, j)) }

func (m Matrix[T]) clone() Matrix[T] {
	m.Data = slices.Clone(m.Data)
	return m
}

func (m Matrix[T]) oriented(columnMajor bool) Matrix[T] {
	return guarded[T](m.Rows, m.Cols, columnMajor, m.get)
}

// contiguous returns a row-major copy with no padding.
func contiguous[T Float](m Matrix[T]) Matrix[T] {
	packed := RowMajor(make([]T, m.Rows*m.Cols), m.Rows, m.Cols, m.Cols)
	copyEntries(packed, m)
	return packed
}

// masked returns a copy with value outside the part.
func (m Matrix[T]) masked(part Triangle, value float64) Matrix[T] {
	return guarded[T](m.Rows, m.Cols, m.ColStride != 1, func(i, j int) float64 {
		if (i-j)*int(part) < 0 {
			return value
		}
		return m.get(i, j)
	})
}

func naiveProduct[T Float](a, b Matrix[T]) Matrix[float64] {
	x, y := guarded[float64](a.Rows, a.Cols, false, a.get), guarded[float64](b.Rows, b.Cols, true, b.get)
	return guarded[float64](a.Rows, b.Cols, false, func(i, j int) (sum float64) {
		if a.Cols == 0 {
			return 0
		}
		const block = 32 // one long sum would err more than the kernels do
		row, column := x.Row(i), y.column(j)
		for lo := 0; lo < len(row); lo += block {
			part := 0.0
			for p, v := range row[lo:min(lo+block, len(row))] {
				part += v * column[lo+p]
			}
			sum += part
		}
		return sum
	})
}

// expectNear checks the entries of a guarded matrix, and that its padding is still NaN.
func expectNear[T Float](t *testing.T, what string, got Matrix[T], want func(i, j int) float64, tolerance float64) {
	t.Helper()
	expected := guarded[float64](got.Rows, got.Cols, got.ColStride != 1, want)
	for at, w := range expected.Data {
		if g := float64(got.Data[at]); !(math.Abs(g-w) <= tolerance) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Fatalf("%s, %d×%d with strides %d and %d: element %d is %v, not %v ± %.2g",
				what, got.Rows, got.Cols, got.RowStride, got.ColStride, at, g, w, tolerance)
		}
	}
}

// withEachTeam runs compute alone and on three threads, expects the same bits, and returns them.
func withEachTeam[T Float](t *testing.T, compute func(*Team) Matrix[T]) Matrix[T] {
	t.Helper()
	alone := compute(nil)
	expectNear(t, "three threads against one", compute(NewTeam(3)), alone.get, 0)
	return alone
}

func identity(i, j int) float64 {
	if i == j {
		return 1
	}
	return 0
}
