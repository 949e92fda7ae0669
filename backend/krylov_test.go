package backend

import (
	"context"
	"errors"
	"math"
	"testing"
)

// halving returns diag(1, 1/2, 1/4, …), and a plan for it.
func halving(s *Scope, p Precision, n int) (Matrix, KrylovPlan) {
	plan := KrylovPlan{Width: 3, Rounding: p.Epsilon(), Continues: func(KrylovForecast) bool { return true }}
	entries := make([]float64, n*n)
	for j := range n {
		entries[j*n+j] = math.Ldexp(1, -j)
		plan.Trace += math.Ldexp(1, -2*j)
	}
	return s.FromValues(p, 1, n, n, entries), plan
}

func TestLeadingVectorsOfADiagonal(t *testing.T) {
	const n, k = 60, 4
	for _, p := range []Precision{Float64, Float32} {
		s := cpuScope(t.Context(), t, 0)
		a, plan := halving(s, p, n)
		v := s.New(p, 1, n, k)
		outcome := s.LeadingVectors(v, a, plan)
		if len(outcome.Squares) != k || s.Err() != nil {
			t.Fatalf("%v: %+v, with error %v", p, outcome, s.Err())
		}
		for j, entry := range s.Values(v.RowRange(0, k).Diagonal()) {
			valueGap, vectorGap := math.Sqrt(outcome.Squares[j])-math.Ldexp(1, -j), math.Abs(entry)-1
			if max(math.Abs(valueGap), math.Abs(vectorGap)) > 16*p.Epsilon() {
				t.Errorf("%v: value %d is off by %g, and its vector by %g", p, j, valueGap, vectorGap)
			}
		}
	}
}

func TestLeadingVectorsRefuseWhatDoesNotFit(t *testing.T) {
	for name, spoil := range map[string]func(*Matrix, *KrylovPlan){
		"too few rows in V": func(v *Matrix, _ *KrylovPlan) { *v = v.RowRange(0, 59) },
		"a wide block":      func(_ *Matrix, plan *KrylovPlan) { plan.Width = 7 },
		"no trace":          func(_ *Matrix, plan *KrylovPlan) { plan.Trace = math.NaN() },
		"no judge":          func(_ *Matrix, plan *KrylovPlan) { plan.Continues = nil },
	} {
		s := cpuScope(t.Context(), t, 0)
		a, plan := halving(s, Float64, 60)
		v := s.New(Float64, 1, 60, 2)
		spoil(&v, &plan)
		if outcome := s.LeadingVectors(v, a, plan); outcome.Squares != nil || s.Err() == nil {
			t.Errorf("%s gave %+v, with error %v", name, outcome, s.Err())
		}
	}
}

func TestLeadingVectorsStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := cpuScope(ctx, t, 0)
	a, plan := halving(s, Float64, 60)
	plan.Continues = func(KrylovForecast) bool {
		cancel()
		return true
	}
	if outcome := s.LeadingVectors(s.New(Float64, 1, 60, 10), a, plan); outcome.Squares != nil || !errors.Is(s.Err(), context.Canceled) {
		t.Errorf("it gave %+v, with error %v", outcome, s.Err())
	}
}
