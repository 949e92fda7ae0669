//go:build cuda

package cuda

import (
	"fmt"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// This file has every size at which one routine takes over from another.
// `ridgeless devices --routes` times the rivals on both sides of each.
const (
	largestSyrkByGemm      = 512
	largestBatchedTrsm     = 512
	smallestLoopedTrsm     = 64 // unless there are more than mostLoopedTrsm members
	mostLoopedTrsm         = 8
	largestBatchedCholesky = 512
	largestBatchedLU       = 512
	tallestBatchedQR       = 256
	rowsPerBatchedQR       = 16 // geqrfBatched gives each member few threads, so taller members must be more numerous
	largestBatchedEigen    = 512
	widestJacobi           = 64   // its error grows with the columns
	largestInLanes         = 1024 // larger members fill the GPU alone
	usefulQueues           = 4    // the GPU check times Figure 1 with 1, 2, 4 and 8
)

// Up to these sizes our own kernels give each member one block of threads.
const (
	widestBlock       = 64 // the shorter side
	mostBlockEntries  = 1 << 14
	longestFusedRidge = 1 << 12
	mostFusedTargets  = 64
	mostFusedResidual = 1 << 20 // products in one B − A·X
	largestFusedNorms = 128
)

// These are limits of the libraries, and not choices.
const (
	mostBatchedColumns   = 1 << 15
	largestBatchedJacobi = 32
	mostJacobiEntries    = 1 << 27 // it counts its workspace in 32 bits
)

// choose returns the first routine if it is usable and preferred, and otherwise the second.
func (q *queue) choose(first driver.Routine, usable, preferred bool, second driver.Routine) driver.Routine {
	switch {
	case !usable:
		return q.routing.Choose(second)
	case preferred:
		return q.routing.Choose(first, second)
	}
	return q.routing.Choose(second, first)
}

func (q *queue) syrkRoutine(c driver.Matrix) driver.Routine {
	return q.choose(driver.SyrkByGemm, true, c.Rows <= largestSyrkByGemm, driver.Syrk)
}

func (q *queue) trsmRoutine(b driver.Matrix) driver.Routine {
	many := b.Batch > mostLoopedTrsm || b.Batch > 1 && b.Rows < smallestLoopedTrsm
	usable := max(b.Rows, b.Cols) <= mostBatchedColumns
	return q.choose(driver.TrsmBatched, usable, many && b.Rows <= largestBatchedTrsm, driver.Trsm)
}

func (q *queue) choleskyRoutine(a driver.Matrix) driver.Routine {
	return q.choose(driver.PotrfBatched, true, a.Batch > 1 && a.Rows <= largestBatchedCholesky, driver.Potrf)
}

func (q *queue) luRoutine(b driver.Matrix) driver.Routine {
	preferred := b.Batch > 1 && b.Rows <= largestBatchedLU
	return q.choose(driver.GetrfBatched, b.Cols <= mostBatchedColumns, preferred, driver.Getrf)
}

func (q *queue) qrRoutine(a driver.Matrix) driver.Routine {
	rivals := blockRival(a, driver.BlockQR, driver.GeqrfBatched, driver.Geqrf)
	switch {
	case suitsBlock(a):
		return q.routing.Choose(driver.BlockQR, rivals...)
	case a.Rows <= tallestBatchedQR && a.Batch >= max(2, a.Rows/rowsPerBatchedQR):
		return q.routing.Choose(driver.GeqrfBatched, rivals...)
	}
	return q.routing.Choose(driver.Geqrf, rivals...)
}

func (q *queue) eigenRoutine(a driver.Matrix) driver.Routine {
	preferred := a.Batch > 1 && a.Rows <= largestBatchedEigen
	return q.choose(driver.SyevBatched, q.versions.HasSyevBatched(), preferred, driver.Syevd)
}

// svdRoutine chooses for a tall matrix. The faster routines can be tested only through
// their vectors, so the values alone of a large matrix come from the surest.
func (q *queue) svdRoutine(a driver.Matrix, vectors bool) driver.Routine {
	if a.Cols > q.versions.LargestSyevd() {
		return q.routing.Choose(driver.Gesvd)
	}
	rivals := blockRival(a, driver.BlockJacobi, driver.Gesvdj, driver.Gesvdp, driver.Gesvd)
	if a.Rows <= largestBatchedJacobi {
		rivals = append(rivals, driver.GesvdjBatched)
	}
	switch {
	case suitsBlock(a):
		return q.routing.Choose(driver.BlockJacobi, rivals...)
	case a.Cols <= widestJacobi && a.Rows*a.Cols <= mostJacobiEntries:
		return q.routing.Choose(driver.Gesvdj, rivals...)
	case !vectors:
		return q.routing.Choose(driver.Gesvd, rivals...)
	}
	return q.routing.Choose(driver.Gesvdp, rivals...)
}

// suitsBlock reports whether one block of threads should factor each member.
func suitsBlock(a driver.Matrix) bool {
	return a.Rows*a.Cols <= mostBlockEntries && min(a.Rows, a.Cols) <= widestBlock
}

// blockRival adds our own kernel to the libraries' routines, unless one block would take too long to be worth a try.
func blockRival(a driver.Matrix, own driver.Routine, libraries ...driver.Routine) []driver.Routine {
	const mostEntries = 1 << 16
	if a.Rows*a.Cols > mostEntries {
		return libraries
	}
	return append(libraries, own)
}

func (q *queue) FusesSVD(a driver.Matrix) bool { return suitsBlock(a) }

func (q *queue) FusesRidge(a driver.Matrix, targets int) bool {
	long, short := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	small := long <= longestFusedRidge && short <= widestBlock && targets <= mostFusedTargets
	return small && long*short*targets <= mostFusedResidual
}

func (q *queue) FusesTriangleNorms(order int) bool { return order <= largestFusedNorms }

// laneCount returns how many streams to spread the members of a over.
func (q *queue) laneCount(a driver.Matrix) int {
	if q.mostStreams == 1 {
		return q.routing.Spread(1, 1)
	}
	most := min(a.Batch, mostLanes)
	if a.Cols > largestInLanes {
		return q.routing.Spread(1, most)
	}
	return q.routing.Spread(min(most, q.info.Threads), most)
}

// tooLarge refuses an order that the loaded cuSOLVER gets wrong.
func tooLarge(v nvidia.Versions, work string, order, most int, mendedIn string) error {
	if order <= most {
		return nil
	}
	return fmt.Errorf("%s takes %s of order at most %d, not %d; install the libraries of %s or later, or use the CPU",
		v.SolverName(), work, most, order, mendedIn)
}
