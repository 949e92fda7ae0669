package resident

import (
	"errors"
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func TestManyTargetsMatchTheSVD(t *testing.T) {
	const targets = 400
	s := newScope(t)
	for _, shape := range [][2]int{{1, 1}, {7, 7}, {40, 8}, {12, 50}, {45, 40}} {
		rows, cols := shape[0], shape[1]
		for _, condition := range []float64{2, 20, 80, 1e4} {
			for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
				planted := plantSVD(s, rows, cols, fallingTo(min(rows, cols), 1/condition))
				a, b := s.Clone(precision, planted.matrix(s)), s.Clone(precision, normals(s, 3, 1, rows, targets))
				if !appliesOperator(a, b, nil, Options{}) {
					t.Fatalf("%v does not apply an operator", shape)
				}
				exactA, exactB := s.Clone(backend.Float64, a), s.Clone(backend.Float64, b)
				for _, lambda := range []float64{0, 0.01} {
					x, reports := Ridge(s, a, b, lambda, Options{})
					want, _ := Ridge(s, exactA, exactB, lambda, Options{Route: SVD})
					gap, kappa := relativeGap(s, s.Clone(backend.Float64, x), want), reports[0].Condition
					tolerance := 8 * (precision.Epsilon()*kappa + backend.Float64.Epsilon()*kappa*min(kappa, harmlessWide))
					if !(gap <= tolerance) || reports[0].Rank != min(rows, cols) {
						t.Errorf("%v in %v, λ = %g: error %g, and %+v", shape, precision, lambda, gap, reports[0])
					}
				}
			}
		}
	}
}

func TestManyFloat32TargetsMatchTheSVD(t *testing.T) {
	const targets, narrow = 200, backend.Float32
	s := newScope(t)
	for _, shape := range [][2]int{{3, 2000}, {45, 400}, {50, 60}, {45, 45}, {300, 20}} {
		rows, cols := shape[0], shape[1]
		for _, condition := range []float64{2, 20, 80, 1000, 1e5} {
			a := s.Clone(narrow, plantSVD(s, rows, cols, fallingTo(min(rows, cols), 1/condition)).matrix(s))
			noise := normals(s, 3, 1, rows, targets)
			exactA := s.Clone(backend.Float64, a)
			for _, given := range []backend.Matrix{noise, s.Product(exactA, s.Product(exactA.T(), noise))} {
				b := s.Clone(narrow, given)
				for _, lambda := range []float64{0, 1e-6, 1e-3} {
					x, reports := Ridge(s, a, b, lambda, Options{})
					want, _ := Ridge(s, exactA, s.Clone(backend.Float64, b), lambda, Options{Route: SVD})
					gap := relativeGap(s, s.Clone(backend.Float64, x), want)
					if tolerance := narrow.Epsilon() * (8 + min(condition, probationLimit)); !(gap <= tolerance) {
						t.Errorf("%v, κ = %g, λ = %g: error %g, and %+v", shape, condition, lambda, gap, reports[0])
					}
				}
			}
		}
	}
}

func TestAnOperatorLeavesASmallResidual(t *testing.T) {
	const targets, lambda = 1200, 1e-6
	s := newScope(t)
	for _, shape := range [][2]int{{9, 96}, {30, 400}, {40, 45}, {96, 9}} {
		rows, cols := shape[0], shape[1]
		a := plantSVD(s, rows, cols, fallingTo(min(rows, cols), 1.0/60)).matrix(s)
		b := s.Product(a, s.Product(a.T(), normals(s, 3, 1, rows, targets))) // mostly along the first singular vectors
		if !appliesOperator(a, b, nil, Options{}) {
			t.Fatalf("%v does not apply an operator", shape)
		}
		x, _ := Ridge(s, a, b, lambda, Options{})
		left := s.Product(a.T(), s.Product(a, x))
		s.Add(left, 1, left, lambda, x)
		if residual := relativeGap(s, left, s.Product(a.T(), b)); !(residual <= 20*backend.Float64.Epsilon()) {
			t.Errorf("%v: the normal equations have a residual of %g", shape, residual)
		}
	}
}

func TestMembersWithManyTargetsGoTheirOwnWay(t *testing.T) {
	const count, targets = 8, 200
	s := newScope(t)
	for _, shape := range [][2]int{{9, 4}, {4, 9}, {90, 10}, {4, 2000}} { // by an operator, and by a rounded basis
		for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
			a := s.Clone(precision, normals(s, 1, count, shape[0], shape[1]))
			b := s.Clone(precision, normals(s, 2, count, shape[0], targets))
			s.Fill(a.Member(1), 1)
			s.Fill(a.Member(3).Block(2, 1, 1, 1), math.NaN())
			s.Fill(b.Member(4).Block(3, targets-1, 1, 1), math.Inf(-1))
			s.Affine(a.Member(6), 1e30, a.Member(6), 0)
			s.Affine(b.Member(7), 1e30, b.Member(7), 0)

			together, reports := Ridge(s, a, b, 0, Options{})
			for i, report := range reports {
				if bad := i == 3 || i == 4; bad != errors.Is(report.Err, ErrNotFinite) {
					t.Errorf("%v in %v, member %d: %+v", shape, precision, i, report)
				}
				if report.Err != nil {
					continue
				}
				x := s.Clone(backend.Float64, together.Member(i))
				want, svd := Ridge(s, a.Member(i), b.Member(i), 0, Options{Route: SVD})
				if gap := relativeGap(s, x, s.Clone(backend.Float64, want)); !(gap < 200*precision.Epsilon()) || report.Rank != svd[0].Rank {
					t.Errorf("%v in %v, member %d: error %g, and %+v", shape, precision, i, gap, report)
				}
				alone, _ := Ridge(s, a.Member(i), b.Member(i), 0, Options{})
				if s.Backend().SharesHostMemory() && distance(s, together.Member(i), alone) != 0 {
					t.Errorf("%v in %v: member %d depends on its neighbours", shape, precision, i)
				}
			}
		}
	}
}

func TestAnOperatorServesABatchOfB(t *testing.T) {
	const count, rows, cols, spoilt = 150, 10, 4, 17
	s := newScope(t)
	a := normals(s, 1, 1, rows, cols)
	for _, targets := range []int{1, 2} {
		for _, entry := range []float64{1, math.NaN()} {
			b, x := normals(s, 2, count, rows, targets), s.New(backend.Float64, count, cols, targets)
			s.Fill(b.Member(spoilt).Block(0, 0, 1, 1), entry)
			for i, report := range RidgeInto(s, x, a, b, 0.1, Options{}) {
				want, own := Ridge(s, a, b.Member(i), 0.1, Options{})
				gap := relativeGap(s, x.Member(i), want)
				if failed := own[0].Err != nil; failed != (report.Err != nil) || failed != math.IsNaN(gap) || gap > 1e-14 {
					t.Errorf("%d targets, member %d: error %g, and %+v", targets, i, gap, report)
				}
			}
		}
	}
}
