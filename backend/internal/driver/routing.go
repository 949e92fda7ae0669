package driver

import (
	"context"
	"slices"
)

// A Routine is one of the rival ways in which a GPU can run a primitive.
type Routine string

// The routines, by their names in cuBLAS and cuSOLVER.
const (
	SyrkByGemm   Routine = "gemm"
	Syrk         Routine = "syrk"
	TrsmBatched  Routine = "trsmBatched"
	Trsm         Routine = "trsm"
	PotrfBatched Routine = "potrfBatched"
	Potrf        Routine = "Xpotrf"
	GetrfBatched Routine = "getrfBatched"
	Getrf        Routine = "Xgetrf"
	Geqrf        Routine = "Xgeqrf"
	SyevBatched  Routine = "XsyevBatched"
	Syevd        Routine = "Xsyevd"
	Gesvdp       Routine = "Xgesvdp"
	Gesvd        Routine = "Xgesvd"
)

// Our own kernels, which give each member a block of threads.
const (
	BlockSolve    Routine = "small_solve"
	BlockCholesky Routine = "small_cholesky"
	BlockQR       Routine = "small_qr"
	BlockJacobi   Routine = "small_svd"
	BlockRidge    Routine = "small_ridge"
)

// ThreadRidge is our kernel that gives each member one thread.
const ThreadRidge Routine = "tiny_ridge"

// GramLevels is an SVD by a few eigendecompositions.
const GramLevels Routine = "levels"

// A Routing lets a check steer one queue, and see which way it went. A nil one changes nothing.
type Routing struct {
	Routine    Routine // if set, is taken at any size that it can handle
	Lanes      int     // if set, is the number of streams for a batch
	NoFallback bool    // keeps a decomposition that fails the driver's own test

	Taken      Routine // by the last primitive that had a choice
	TakenLanes int
	Rejected   int // members whose decomposition failed that test
}

type routingKey struct{}

// WithRouting returns a context whose queues follow r.
func WithRouting(ctx context.Context, r *Routing) context.Context {
	return context.WithValue(ctx, routingKey{}, r)
}

// RoutingOf returns the routing of ctx, or nil.
func RoutingOf(ctx context.Context) *Routing {
	r, _ := ctx.Value(routingKey{}).(*Routing)
	return r
}

// Choose returns the usual routine, unless one of its rivals is asked for.
func (r *Routing) Choose(usual Routine, rivals ...Routine) Routine {
	if r == nil {
		return usual
	}
	r.Taken, r.TakenLanes = usual, 1
	if slices.Contains(rivals, r.Routine) {
		r.Taken = r.Routine
	}
	return r.Taken
}

// Spread returns the usual number of lanes, unless another is asked for.
func (r *Routing) Spread(usual, most int) int {
	if r == nil {
		return usual
	}
	r.TakenLanes = usual
	if r.Lanes > 0 {
		r.TakenLanes = min(r.Lanes, most)
	}
	return r.TakenLanes
}

// Reject counts members that failed the driver's test, and reports whether to do them again.
func (r *Routing) Reject(members int) (redo bool) {
	if r == nil {
		return true
	}
	r.Rejected += members
	return !r.NoFallback
}
