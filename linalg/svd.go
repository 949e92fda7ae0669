package linalg

import (
	"context"
	"fmt"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// Factors hold A = U·diag(S)·Vt, or its k leading terms, for each member. The
// largest entry of each column of U is positive.
type Factors struct {
	U       Batch // m×k
	S       Batch // 1×k, descending
	Vt      Batch // k×n
	Reports []Report
}

// SVD returns the thin singular value decomposition, with k = min(m,n). The
// cut-off affects only the reported rank and condition number.
func (s Solver) SVD(ctx context.Context, a Batch) (Factors, error) {
	return s.factor(ctx, a, min(a.shape[1], a.shape[2]), true)
}

// SingularValues is [Solver.SVD] with U and Vt left empty.
func (s Solver) SingularValues(ctx context.Context, a Batch) (Factors, error) {
	return s.factor(ctx, a, min(a.shape[1], a.shape[2]), false)
}

// TruncatedSVD returns the k leading terms of [Solver.SVD], at far less cost when
// k is small. Each has a residual of at most about 4e-10·σ in float64 and 7e-5·σ in
// float32, or to rounding level beside σ₁. The reports cover these k terms only.
func (s Solver) TruncatedSVD(ctx context.Context, a Batch, k int) (Factors, error) {
	return s.factor(ctx, a, k, true)
}

func (s Solver) factor(ctx context.Context, a Batch, k int, wantVectors bool) (f Factors, err error) {
	if err := a.check("A"); err != nil {
		return f, err
	}
	members, m, n := a.Shape()
	if k < 1 || k > min(m, n) {
		return f, fmt.Errorf("cannot take %d singular values of a %d×%d matrix: use a rank from 1 to %d",
			k, m, n, min(m, n))
	}
	f, err = s.roomForFactors(ctx, a, k, wantVectors)
	if err != nil {
		return f, err
	}
	call := svdCall{a: a, wantVectors: wantVectors, options: s.options(), factors: f}
	f.Reports, err = s.stream(ctx, job{members: members, work: workspace(a, 0), diagonalises: true, solver: call})
	if f.Reports == nil {
		return Factors{}, err
	}
	return f, err
}

type svdCall struct {
	a           Batch
	wantVectors bool
	options     resident.Options
	factors     Factors
}

func (c svdCall) solveMembers(s *backend.Scope, lo, hi int) []Report {
	a := c.a.members(lo, hi).onDevice(s, c.a.Precision())
	values := c.factors.S.members(lo, hi).host()
	sigma := s.RoomFor(values)
	var left, right backend.Host
	var u, vt backend.Matrix
	if c.wantVectors {
		left, right = c.factors.U.members(lo, hi).host(), c.factors.Vt.members(lo, hi).host()
		u, vt = s.RoomFor(left), s.RoomFor(right)
	}
	reports := resident.SVDInto(s, u, sigma, vt, a, c.options)
	s.Download(values, sigma)
	if c.wantVectors {
		s.Download(left, u)
		s.Download(right, vt)
	}
	return reports
}

func (s Solver) roomForFactors(ctx context.Context, a Batch, k int, wantVectors bool) (Factors, error) {
	members, m, n := a.Shape()
	values := result{"S", a.Precision(), [3]int{members, 1, k}}
	if !wantVectors {
		room, err := s.room(ctx, []Batch{a}, values)
		if err != nil {
			return Factors{}, err
		}
		return Factors{S: room[0]}, nil
	}
	left := result{"U", a.Precision(), [3]int{members, m, k}}
	right := result{"Vt", a.Precision(), [3]int{members, k, n}}
	room, err := s.room(ctx, []Batch{a}, left, values, right)
	if err != nil {
		return Factors{}, err
	}
	return Factors{U: room[0], S: room[1], Vt: room[2]}, nil
}
