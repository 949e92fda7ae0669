// Package driver is the narrow contract that each device implements. Package
// backend checks every call first, so a driver may assume that:
//
//   - no matrix is empty, and shapes, batch counts and precisions agree;
//   - an input that is broadcast has been given its full shape, with zero strides;
//   - operands of Gemm, Syrk and SolveTriangular are either row-major (ColStride 1,
//     RowStride ≥ Cols) or transposed (RowStride 1, ColStride ≥ Rows).
//
// Each queue is used by one goroutine at a time. Calls that touch the same block
// take effect in the order they were made, whatever their queues. They may return
// before the device has finished, unless they return results to the host.
package driver

import (
	"context"

	"github.com/ridgeless/ridgeless/kernels"
)

// Driver is one device. It is safe for concurrent use.
type Driver interface {
	Info() Info
	// Pool is where the driver's matrices and workspaces come from.
	Pool() *Pool
	// Team is the CPU's own threads, or as many as a GPU may use on the host.
	Team() *kernels.Team
	// Queue returns a new queue, whose primitives may stop early once ctx is done.
	Queue(ctx context.Context) Queue
	Close() error
}

// A Queue runs the primitives of one root scope. Each acts on every member of a
// batch. Those that return failed give one flag a member; a failed member's outputs
// are arbitrary, and the others are sound. None hangs on NaN or Inf.
type Queue interface {
	// Allocate takes a block from the driver's pool, to which it is given back.
	Allocate(size int) (*Block, error)
	// Synchronize waits for the queue's work so far.
	Synchronize() error
	// Retire lets other queues have what this one holds. It does not wait, and the queue stays usable.
	Retire()

	// Upload and Download move contiguous bytes at an offset into a block. They are
	// not called on a device whose Info says SharesHostMemory.
	Upload(dst *Block, offset int, src []byte) error
	Download(dst []byte, src *Block, offset int) error

	// Copy sets dst = src, for any strides, converting the precision.
	Copy(dst, src Matrix) error
	// Fill sets one part of dst, which may be rectangular, to value.
	Fill(dst Matrix, part kernels.Triangle, value float64) error
	// MirrorLower copies the lower triangle of a square matrix over the upper.
	MirrorLower(a Matrix) error
	// FillNormal does as kernels.FillNormal; member i draws from trial stream.Trial+i.
	FillNormal(dst Matrix, stream kernels.Stream, firstRow int, scale float64) error
	// Map applies op entry by entry, in float64, for any strides. dst may be a or b.
	Map(op MapOp, dst, a, b Matrix, alpha, beta float64) error
	// ReduceRows reduces each row of a, for any strides, into the float64 column dst.
	ReduceRows(op ReduceOp, dst, a Matrix) error

	// Gemm sets the row-major C = alpha·A·B + beta·C, not reading C when beta is 0.
	Gemm(alpha float64, a, b Matrix, beta float64, c Matrix) error
	// Syrk sets the lower triangle of the row-major C to alpha·A·Aᵀ + beta·C.
	Syrk(alpha float64, a Matrix, beta float64, c Matrix) error
	// SolveTriangular overwrites B with A⁻¹B, reading one triangle of the view A.
	SolveTriangular(part kernels.Triangle, a, b Matrix) error
	// Cholesky overwrites the lower triangle of the row-major A with L, A = L·Lᵀ,
	// and leaves the upper alone. A member fails if it is not positive definite.
	Cholesky(a Matrix) (failed []bool, err error)
	// CholeskyMarking leaves its verdicts on the device: it sets the one entry of a
	// member of failed to 1 if that member fails, and otherwise leaves it alone.
	CholeskyMarking(a, failed Matrix) error

	// The factorisations below take any strides and leave A as it was.

	// Solve overwrites B with A⁻¹B by LU with partial pivoting. A member fails on a zero pivot.
	Solve(a, b Matrix) (failed []bool, err error)
	// SolveMarking is to Solve as CholeskyMarking is to Cholesky.
	SolveMarking(a, b, failed Matrix) error
	// QR factors the m×n A, m ≥ n, into Q (m×n, may be absent) and R (n×n, zero below the diagonal).
	QR(a, q, r Matrix) error
	// Eigen reads the lower triangle of A = V·diag(w)·Vᵀ. w is 1×n, descending.
	Eigen(a, w, v Matrix) (failed []bool, err error)
	// SVD is the thin A = U·diag(s)·Vᵀ. s is 1×min(m,n), descending. U and Vᵀ are
	// both present or both absent.
	SVD(a, u, s, vt Matrix) (failed []bool, err error)
}

// Info describes a device.
type Info struct {
	Name             string // "cpu" or "cuda:I"
	Description      string // the hardware
	Libraries        []string
	Threads          int // host threads in use
	SharesHostMemory bool
	// Queues is how many queues the device can work on side by side. 0 means 1.
	Queues int
	// FavoursFloat64 says that products are as fast in float64 as in float32.
	FavoursFloat64 bool
	// FixesSigns says that Eigen and SVD make the largest entry of each column of V and of U positive.
	FixesSigns bool
}

// MapOp is an element-wise operation.
type MapOp int

// The element-wise operations.
const (
	Affine   MapOp = iota // alpha·a + beta; b is a
	Add                   // alpha·a + beta·b
	Multiply              // alpha·a·b
	Divide                // alpha·a/b
	FlipSign              // −a where b < 0, else a
	Sine                  // alpha·sin(a + b)
	Erf                   // alpha·erf(a); b is a, here and in all that follow but Max
	Max                   // the greater of a and b, or NaN if either is
	Clamp                 // alpha where a < alpha, beta where a > beta, else a
	Exp                   // alpha·exp(a)
	Sqrt                  // alpha·√a
	Tanh                  // alpha·tanh(a)
	Cos                   // alpha·cos(a)
	Acos                  // alpha·acos(a)
)

// ReduceOp is a reduction, accumulated in float64.
type ReduceOp int

// The reductions.
const (
	Sum ReduceOp = iota
	SumSquares
	// Largest is the first entry of the greatest magnitude, with its sign, or NaN if any entry is.
	Largest
)
