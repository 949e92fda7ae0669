package kernels

import (
	"math"
	"testing"
)

// krylovSpectra give singular value j, counting from 0.
var krylovSpectra = map[string]func(j float64) float64{
	"a power law": func(j float64) float64 { return 1 / (1 + j) },
	"slow":        func(j float64) float64 { return math.Exp(-j / 40) },
	"steep":       func(j float64) float64 { return math.Pow(0.1, j) },
	"rank three":  func(j float64) float64 { return max(0, 1-j/3) },
	"pairs":       func(j float64) float64 { return math.Pow(0.5, math.Floor(j/2)) },
	"a spike":     func(j float64) float64 { return max(1-j, 1e-9/square(1+j)) },
}

// withSpectrum returns U·diag(sigma)·Vᵀ and its trace of squares. Unless mixed, U and V are parts of I, and many sums are exactly zero.
func withSpectrum(rows, cols int, mixed bool, sigma func(float64) float64) (a Matrix[float64], trace float64) {
	n := min(rows, cols)
	basis := func(length int) Matrix[float64] {
		q := RowMajor(make([]float64, n*length), n, length, length).T()
		SetIdentity(nil, q.Block(0, 0, n, n))
		if mixed {
			drawn := RowMajor(make([]float64, n*length), n, length, length)
			FillNormal(nil, drawn, Stream{Seed: uint64(length)}, 0, 1)
			QR(nil, drawn.T(), RowMajor(make([]float64, n*n), n, n, n)).Form(nil, q)
		}
		return q
	}
	u, v := basis(rows), basis(cols)
	for j := range n {
		scaleVector(u.column(j), sigma(float64(j)))
		trace += square(sigma(float64(j)))
	}
	a = RowMajor(make([]float64, rows*cols), rows, cols, cols)
	Gemm(nil, 1, u, v.T(), 0, a)
	return a, trace
}

func squareOf(a Matrix[float64]) Matrix[float64] {
	gram := RowMajor(make([]float64, a.Cols*a.Cols), a.Cols, a.Cols, a.Cols)
	Gemm(nil, 1, a.T(), a, 0, gram)
	return gram
}

func always(KrylovForecast) bool { return true }

// iterateIn runs in the precision T, and returns the vectors as columns in float64.
func iterateIn[T Float](team *Team, a Matrix[float64], k int, plan KrylovPlan) (Matrix[float64], KrylovOutcome) {
	stored, found := RowMajor(make([]T, len(a.Data)), a.Rows, a.Cols, a.Cols), RowMajor(make([]T, a.Cols*k), a.Cols, k, k)
	Copy(nil, stored, a)
	plan.Rounding = machineEpsilon[T]()
	outcome := LeadingVectors(team, stored, found, plan, KrylovRoom[T]{})
	v := RowMajor(make([]float64, a.Cols*k), k, a.Cols, a.Cols).T()
	Copy(nil, v, found)
	return v, outcome
}

// largestGapFrom returns the largest entry of M − diag(d).
func largestGapFrom(m Matrix[float64], d func(j int) float64) float64 {
	for j := range m.Cols {
		*m.At(j, j) -= d(j)
	}
	return largestEntry(m)
}

func checkLeadingVectors[T Float](t *testing.T, name string, a Matrix[float64], plan KrylovPlan, sigma func(float64) float64) {
	const k = 9
	eps, given := machineEpsilon[T](), a
	if plan.Squared {
		given = squareOf(a)
	}
	v, outcome := iterateIn[T](nil, given, k, plan)
	if outcome.Squares == nil {
		t.Fatalf("%s, %+v: %+v", name, plan, outcome)
	}
	if defect := largestGapFrom(squareOf(v), func(int) float64 { return 1 }); !(defect <= 30*eps) {
		t.Errorf("%s, %+v: VᵀV is off by %g", name, plan, defect)
	}

	// A·V = Q·R, where R holds the singular values: on A to within ε, and on G to within ε in their squares.
	image, r := RowMajor(make([]float64, k*a.Rows), k, a.Rows, a.Rows).T(), RowMajor(make([]float64, k*k), k, k, k)
	Gemm(nil, 1, a, v, 0, image)
	QR(nil, image, r)
	for j := range k {
		want, found, reported := sigma(float64(j)), math.Abs(*r.At(j, j)), math.Sqrt(outcome.Squares[j])
		if plan.Squared {
			want, found, reported = square(want), square(found), square(reported)
		}
		if !(math.Abs(found-want) <= 30*eps && math.Abs(reported-want) <= 30*eps) {
			t.Errorf("%s, %+v: value %d is %g by its vector and %g as reported, not %g", name, plan, j, found, reported, want)
		}
	}

	residual := RowMajor(make([]float64, k*v.Rows), k, v.Rows, v.Rows).T()
	Gemm(nil, 1, squareOf(a), v, 0, residual)
	for j, value := range outcome.Squares {
		Axpy(-value, v.column(j), residual.column(j))
		if length := math.Sqrt(SumOfSquares(residual.column(j))); !(length <= 50*eps) {
			t.Errorf("%s, %+v: vector %d leaves %g", name, plan, j, length)
		}
	}
}

func TestLeadingVectorsOfPlantedSpectra(t *testing.T) {
	for name, sigma := range krylovSpectra {
		for i, shape := range [][2]int{{150, 130}, {131, 170}, {140, 140}} {
			a, trace := withSpectrum(shape[0], shape[1], i < 2, sigma)
			for _, squared := range []bool{false, true} {
				plan := KrylovPlan{Squared: squared, Width: 3 + 3*(i%2), Trace: trace, Continues: always}
				checkLeadingVectors[float64](t, name, a, plan, sigma)
				checkLeadingVectors[float32](t, name, a, plan, sigma)
			}
		}
	}
}

// Every block spans an invariant subspace, so each step starts afresh.
func TestLeadingVectorsOfTheIdentity(t *testing.T) {
	one := func(float64) float64 { return 1 }
	a, trace := withSpectrum(64, 64, false, one)
	for _, squared := range []bool{false, true} {
		checkLeadingVectors[float64](t, "I", a, KrylovPlan{Squared: squared, Width: 3, Trace: trace, Continues: always}, one)
	}
}

func TestLeadingVectorsRefuseCopiesThatFillABlock(t *testing.T) {
	fives := func(j float64) float64 { return math.Pow(0.1, math.Floor(j/5)) }
	a, trace := withSpectrum(120, 100, true, fives)
	plan := KrylovPlan{Width: 3, Trace: trace, Continues: always}
	if _, outcome := iterateIn[float64](nil, a, 7, plan); outcome.Squares != nil || !outcome.TooNarrow {
		t.Errorf("a block of 3 gave %+v", outcome)
	}
	plan.Width = 6
	checkLeadingVectors[float64](t, "fives", a, plan, fives)
}

// Coarse data need less convergence, so their copies need not be as close to escape it.
func TestLeadingVectorsRefuseCopiesWithinTheirTolerance(t *testing.T) {
	const n, k, copies = 200, 4, 8
	a, trace := withSpectrum(n, n, true, func(j float64) float64 {
		return min(1-1e-11*j, 0.9*math.Pow(0.3, j-copies)+max(copies-j, 0))
	})
	for squared, given := range map[bool]Matrix[float64]{false: a, true: squareOf(a)} {
		plan := KrylovPlan{Squared: squared, Width: 3, Trace: trace, Continues: always}
		plan.Rounding = machineEpsilon[float32]()
		outcome := LeadingVectors(nil, given, RowMajor(make([]float64, n*k), n, k, k), plan, KrylovRoom[float64]{})
		if !outcome.TooNarrow && !(outcome.Squares[k-1] > 0.99) {
			t.Errorf("%+v gave %+v", plan, outcome)
		}
	}
}

// Near the noise it must either find them all or say that it may not have.
func TestLeadingVectorsMissNoCopiesOfASmallValue(t *testing.T) {
	const copies, k = 5, 7
	check := func(level float64, squared bool, iterate func(*Team, Matrix[float64], int, KrylovPlan) (Matrix[float64], KrylovOutcome)) {
		a, trace := withSpectrum(200, 200, true, func(j float64) float64 {
			return max(1-j, level*math.Pow(0.5, max(j-copies, 0)))
		})
		if squared {
			a = squareOf(a)
		}
		_, outcome := iterate(nil, a, k, KrylovPlan{Squared: squared, Width: 3, Trace: trace, Continues: always})
		if !outcome.TooNarrow && !(math.Sqrt(outcome.Squares[copies]) > 0.9*level) {
			t.Errorf("copies of %g gave %+v", level, outcome)
		}
	}
	check(1e-12, false, iterateIn[float64])
	check(1e-6, true, iterateIn[float64])
	check(5e-4, false, iterateIn[float32])
	check(2e-2, true, iterateIn[float32])
}

func TestLeadingVectorsForeseeTheirSize(t *testing.T) {
	const k, early = 20, 15
	for _, name := range []string{"a power law", "slow", "steep"} {
		a, trace := withSpectrum(300, 300, false, krylovSpectra[name])
		var foreseen, last int
		iterateIn[float64](nil, a, k, KrylovPlan{Width: 3, Trace: trace, Continues: func(f KrylovForecast) bool {
			if last = f.Size; last <= early {
				foreseen = f.Needed
			}
			return true
		}})
		if ratio := float64(foreseen) / float64(last); ratio < 0.7 || ratio > 1.4 {
			t.Errorf("%s: %d vectors were foreseen, and it took about %d", name, foreseen, last)
		}
	}
}

func TestLeadingVectorsGiveUp(t *testing.T) {
	a, trace := withSpectrum(60, 40, true, krylovSpectra["slow"])
	v := RowMajor(make([]float64, 40*12), 40, 12, 12)
	refuse := func(int) []float64 { return nil }
	for name, c := range map[string]struct {
		continues func(KrylovForecast) bool
		room      KrylovRoom[float64]
	}{
		"when told to":           {continues: func(KrylovForecast) bool { return false }},
		"when the space is full": {continues: always},
		"with no memory":         {continues: always, room: KrylovRoom[float64]{Basis: refuse}},
	} {
		plan := KrylovPlan{Width: 3, Trace: trace, Rounding: epsilon, Continues: c.continues}
		if outcome := LeadingVectors(nil, a, v, plan, c.room); outcome.Squares != nil || largestEntry(v) != 0 {
			t.Errorf("%s: it found %+v, or wrote V", name, outcome)
		}
	}
}

func TestLeadingVectorsIgnoreTheThreads(t *testing.T) {
	a, trace := withSpectrum(700, 400, false, krylovSpectra["a power law"])
	for _, given := range []Matrix[float64]{a, squareOf(a)} {
		plan := KrylovPlan{Squared: given.Rows == given.Cols, Width: 3, Trace: trace, Continues: always}
		alone, _ := iterateIn[float64](nil, given, 40, plan)
		shared, outcome := iterateIn[float64](NewTeam(3), given, 40, plan)
		Axpy(-1, alone.Data, shared.Data)
		if gap := largestEntry(shared); gap != 0 || outcome.Squares == nil {
			t.Errorf("%+v: the vectors differ by %g, or are missing", plan, gap)
		}
	}
}

// The second difference has the eigenvalues 2 − 2·cos(jπ/(n+1)), so its square is a band with those squared.
func TestShiftedBandLocatesEigenvalues(t *testing.T) {
	const n = 50
	h := blockBand{width: 2, columns: make([]bandColumn, n)}
	for j := range h.columns {
		h.columns[j] = bandColumn{6, -4, 1}
	}
	h.columns[0][0], h.columns[n-1][0] = 5, 5
	var f shiftedBand
	for _, k := range []int{1, 2, 17, n} {
		want := square(2 - 2*math.Cos(float64(n+1-k)*math.Pi/(n+1)))
		if got := f.locate(&h, k, 1e-12, 20); math.Abs(got/want-1) > 1e-3 {
			t.Errorf("eigenvalue %d is %g, not %g", k, got, want)
		}
	}
}
