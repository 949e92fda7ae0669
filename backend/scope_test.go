package backend

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func cpuScope(ctx context.Context, t *testing.T, memory int) *Scope {
	t.Helper()
	b, err := Open("cpu", Options{Memory: memory})
	if err != nil {
		t.Fatal(err)
	}
	s := b.Scope(ctx)
	t.Cleanup(func() {
		if s.Close(); b.Usage().InUse != 0 {
			t.Errorf("%d bytes leaked", b.Usage().InUse)
		}
		b.Close()
	})
	return s
}

func TestScopeRefusesMisuse(t *testing.T) {
	const misfit, outside, freed = "do not fit", "empty or outside", "freed or unallocated"
	foreign := cpuScope(t.Context(), t, 0).New(Float64, 1, 3, 3)
	for i, c := range []struct {
		want   string
		misuse func(s *Scope, square, wide Matrix) // 2×(3×3) and 2×(3×4)
	}{
		{"an empty matrix", func(s *Scope, _, _ Matrix) { s.New(Float64, 1, -1, 3) }},
		{"no device holds", func(s *Scope, _, _ Matrix) { s.New(Float64, math.MaxInt32, math.MaxInt32, 4) }},
		{freed, func(s *Scope, _, _ Matrix) { s.SVD(Matrix{view: foreign.view}, true) }},
		{freed, func(s *Scope, a, _ Matrix) { s.Free(a); s.Fill(a.T(), 0) }},
		{"another backend", func(s *Scope, a, _ Matrix) { s.Copy(a, foreign) }},
		{outside, func(s *Scope, a, _ Matrix) { s.Fill(a.Block(1, 1, 3, 1), 0) }},
		{outside, func(s *Scope, a, _ Matrix) { s.Fill(a.RowRange(-1, 2).RowRange(1, 2), 0) }},
		{outside, func(s *Scope, a, _ Matrix) { s.Values(a.ColRange(2, 1)) }},
		{outside, func(s *Scope, a, _ Matrix) { s.Cholesky(a.Member(2)) }},
		{"borrowed", func(s *Scope, _, _ Matrix) { s.Fill(s.Borrow(HostOf(make([]float64, 4), 1, 2, 2)), 0) }},
		{misfit, func(s *Scope, _, _ Matrix) { s.Borrow(HostOf(make([]float64, 3), 1, 2, 2)) }},
		{misfit, func(s *Scope, a, _ Matrix) { s.Upload(a, HostOf(make([]float64, 18), 2, 3, 3).Strided(9, -3, 1)) }},
		{misfit, func(s *Scope, a, _ Matrix) { s.Download(Host{}, a) }},
		{"unequal shapes", func(s *Scope, a, _ Matrix) { s.Upload(a, HostOf(make([]float64, 9), 1, 3, 3)) }},
		{misfit, func(s *Scope, a, b Matrix) { s.Copy(a, b) }},
		{misfit, func(s *Scope, a, _ Matrix) { s.Add(a.Member(0), 1, a, 1, a) }},
		{misfit, func(s *Scope, a, _ Matrix) { s.Multiply(a, a, s.Clone(Float32, a)) }},
		{misfit, func(s *Scope, a, b Matrix) { s.Product(b, a) }},
		{misfit, func(s *Scope, a, b Matrix) { s.Syrk(1, b, 0, a.T()) }},
		{misfit, func(s *Scope, a, b Matrix) { s.SolveLower(b, a) }},
		{misfit, func(s *Scope, a, b Matrix) { s.Solve(a, b.T()) }},
		{misfit, func(s *Scope, _, b Matrix) { s.Cholesky(b) }},
		{misfit, func(s *Scope, _, b Matrix) { s.QR(b, true) }},
		{misfit, func(s *Scope, _, b Matrix) { s.Eigen(b) }},
		{misfit, func(s *Scope, a, b Matrix) { s.SVDInto(a.T(), s.New(Float64, 2, 1, 3), s.Like(b), b) }},
		{freed, func(s *Scope, a, b Matrix) { s.SVDInto(a, s.New(Float64, 2, 1, 3), Matrix{}, b) }},
		{misfit, func(s *Scope, _, b Matrix) { s.MirrorLower(b) }},
		{misfit, func(s *Scope, a, _ Matrix) { s.FillNormal(a, Stream{}, -1, 1) }},
		{"unknown reduction", func(s *Scope, a, _ Matrix) { s.Reduce(99, a) }},
	} {
		s := cpuScope(t.Context(), t, 0)
		if c.misuse(s, s.New(Float64, 2, 3, 3), s.New(Float64, 2, 3, 4)); s.Err() == nil || !strings.Contains(s.Err().Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, s.Err(), c.want)
		}
	}
}

func TestScopeStopsAtItsFirstError(t *testing.T) {
	s := cpuScope(t.Context(), t, 1<<16)
	a := s.FromValues(Float64, 2, 1, 1, []float64{4, 9})
	nested := s.Nested()
	nested.New(Float64, 1, 1000, 1000)
	s.Product(a, a.Block(5, 5, 1, 1))
	_, sigma, _, failed := s.SVD(a, true)
	if !errors.Is(s.Err(), ErrOutOfMemory) || !slices.Equal(failed, []bool{true, true}) || !slices.Equal(s.Values(sigma), []float64{0, 0}) {
		t.Errorf("got %v, with failed = %v", s.Err(), failed)
	}
}

func TestScopeStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := cpuScope(ctx, t, 0)
	a := s.FromValues(Float64, 1, 1, 1, []float64{4})
	cancel()
	if failed := s.Cholesky(a); !failed[0] || !errors.Is(s.Synchronize(), context.Canceled) {
		t.Errorf("got %v, with failed = %v", s.Err(), failed)
	}
}

func TestBorrowingOnTheCPUCopiesNothing(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	m := s.Borrow(HostOf([]float32{1, 2, 0, 3, 4}, 1, 2, 2).Strided(0, 1, 3))
	if got := s.Values(m); !slices.Equal(got, []float64{1, 3, 2, 4}) || s.Backend().Usage().Peak != 0 {
		t.Errorf("got %v, using %+v", got, s.Backend().Usage())
	}
}

func TestRoomForAResult(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	for _, rowStride := range []int{2, 3} {
		values := []float64{9, 9, 9, 9, 9, 9}
		dst := HostOf(values, 1, 2, 2).Strided(0, rowStride, 1)
		room := s.RoomFor(dst)
		s.Copy(room, s.FromValues(Float64, 1, 2, 2, []float64{1, 2, 3, 4}))
		if inPlace := values[0] == 1; inPlace != (rowStride == 2) {
			t.Errorf("rows %d apart hold %v before the download", rowStride, values)
		}
		s.Download(dst, room)
		want := map[int][]float64{2: {1, 2, 3, 4, 9, 9}, 3: {1, 2, 9, 3, 4, 9}}[rowStride]
		if !slices.Equal(values, want) {
			t.Errorf("rows %d apart hold %v, with error %v", rowStride, values, s.Err())
		}
	}
}

func TestALimitCountsThePrimitivesOfNestedScopes(t *testing.T) {
	s, spent := cpuScope(t.Context(), t, 0), errors.New("spent")
	m := s.New(Float64, 1, 2, 2)
	s.Limit(2, spent)
	s.Fill(m, 1)
	s.Nested().Fill(m, 2)
	if s.Err() != nil {
		t.Fatal(s.Err())
	}
	s.Fill(m, 3)
	if !errors.Is(s.Err(), spent) {
		t.Errorf("got %v", s.Err())
	}
}

func TestFoldTakesOnlyContiguousColumns(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	column := s.FromValues(Float64, 2, 6, 1, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	folded, _ := column.Fold(3)
	if got := s.Values(folded.ColRange(1, 2)); !slices.Equal(got, []float64{1, 4, 7, 10}) {
		t.Errorf("the middle columns are %v", got)
	}
	for i, m := range []Matrix{column.RowRange(0, 5), folded, folded.ColRange(0, 1)} {
		if _, ok := m.Fold(2); ok {
			t.Errorf("case %d was folded", i)
		}
	}
}
