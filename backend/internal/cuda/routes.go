//go:build cuda

package cuda

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// This file has every size at which one routine takes over from another. Most were set from timings on an H100 or H200.
// `ridgeless devices --routes` times the rivals on both sides of each.
const (
	largestSyrkByGemm         = 512
	largestLongSyrk, longSyrk = 1152, 1 << 14 // which is by gemm too, from so many columns in all members
	largestBatched            = 1024          // for Cholesky, LU and eigenproblems
	rowsPerMember             = 32            // a batched Cholesky or LU beats lanes once it has a member for so many rows
	largestQuickEigen         = 128           // beyond which XsyevBatched needs fewestBatchedEigen members
	fewestBatchedEigen        = 8
	largestInLanes            = 4096
	usefulQueues              = 4 // the GPU check times Figure 1 with 1, 2, 4 and 8
)

// Up to these sizes our own kernels give each member one block of threads.
const (
	widestBlock, mostBlockEntries = 96, 1 << 14 // for QR and the SVD
	// So many members fill the GPU, even if each is twice as large and works in global memory.
	crowdOfBlocks = 16

	longestFusedRidge, mostFusedTargets = 1 << 12, 64
	mostFusedResidual                   = 1 << 23 // products in one B − A·X
	largestFusedTriangle                = 160
	mostOwnProducts                     = 1 << 11 // in normal equations that the kernel forms by itself

	// These two are estimates, from the times of cuBLAS alone.
	mostSubstitutedColumns   = 8192 // in all members
	longestSubstitutedVector = 256
)

// Up to these sizes a ridge takes one thread for each member.
const (
	widestForThreads                 = 8 // as in kernels/cuda/ridge_tiny.cuh
	mostReadByThread                 = 1 << 12
	rowsReadAlone, membersPerRowRead = 48, 32
)

// A GPU that is as fast in float64 takes Cholesky factors by panels, with our own kernel.
const (
	largestByPanels, widestPanel = 4096, 64
	// The rows under a panel are shared among blocks of threads. Each takes more once they fill the GPU.
	fewestCarried, mostCarried, crowdOfCarried = 32, 192, 1 << 13
	// Beyond these, substitution keeps the GPU busy enough, and the inverse of the factor costs more than it saves.
	largestInverted, mostInvertedRows = 8192, 1 << 15
)

// This is a limit of the libraries, and not a choice.
const mostBatchedColumns = 1 << 15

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

// syrkRoutine chooses for A·Aᵀ.
func (q *queue) syrkRoutine(a driver.Matrix) driver.Routine {
	long := a.Rows <= largestLongSyrk && a.Batch*a.Cols >= longSyrk
	return q.choose(driver.SyrkByGemm, true, a.Rows <= largestSyrkByGemm || long, driver.Syrk)
}

// syrkBandHeight returns how many rows of A·Aᵀ one product forms.
func syrkBandHeight(a driver.Matrix) int {
	const tile, mostBands, productsPerBand = 128, 5, 1 << 32
	bands := min(1+a.Batch*a.Rows*a.Rows/(productsPerBand/a.Cols+1), mostBands)
	return ceilDiv(a.Rows, bands*tile) * tile
}

func (q *queue) trsmRoutine(a, b driver.Matrix) driver.Routine {
	usual, rivals := driver.Trsm, []driver.Routine{driver.Trsm}
	if max(b.Rows, b.Cols) <= mostBatchedColumns {
		rivals = append(rivals, driver.TrsmBatched)
		if b.Batch > 1 {
			usual = driver.TrsmBatched
		}
	}
	// The products between halves would need a copy of a shared triangle for each member.
	copies := a.Batch > 1 && a.BatchStride == 0 && a.Rows > q.leafOrder()
	if !copies && b.Cols <= mostBatchedColumns {
		rivals = append(rivals, driver.BlockSolve)
		loneVector := b.Batch == 1 && isVector(b) && b.Rows > longestSubstitutedVector
		if !loneVector && b.Batch*b.Cols <= mostSubstitutedColumns {
			usual = driver.BlockSolve
		}
	}
	return q.routing.Choose(usual, rivals...)
}

// repaysBatching reports whether one batched Cholesky or LU beats a call for each member.
func repaysBatching(a driver.Matrix) bool {
	return a.Rows <= largestBatched && a.Batch >= max(2, a.Rows/rowsPerMember)
}

func (q *queue) choleskyRoutine(a driver.Matrix) driver.Routine {
	usual := driver.Potrf
	switch {
	case q.info.FavoursFloat64 && a.Rows <= largestByPanels && (!a.Single || a.Batch > 1): // one Xpotrf is quicker in float32
		usual = driver.BlockCholesky
	case repaysBatching(a):
		usual = driver.PotrfBatched
	}
	return q.routing.Choose(usual, driver.BlockCholesky, driver.PotrfBatched, driver.Potrf)
}

func (q *queue) InvertsCholesky(a driver.Matrix) bool {
	pays := !q.FusesTriangleNorms(a.Rows) && a.Rows <= largestInverted && a.Batch*a.Rows <= mostInvertedRows
	return q.info.FavoursFloat64 && !a.Single && pays
}

func (q *queue) luRoutine(b driver.Matrix) driver.Routine {
	return q.choose(driver.GetrfBatched, b.Cols <= mostBatchedColumns, repaysBatching(b), driver.Getrf)
}

func (q *queue) qrRoutine(a driver.Matrix) driver.Routine {
	rivals := blockRival(a, driver.BlockQR, driver.Geqrf)
	if suitsBlock(a) || crowdsBlocks(a) {
		return q.routing.Choose(driver.BlockQR, rivals...)
	}
	return q.routing.Choose(driver.Geqrf, rivals...)
}

func (q *queue) eigenRoutine(a driver.Matrix) driver.Routine {
	enough := a.Batch >= fewestBatchedEigen || a.Batch > 1 && a.Rows <= largestQuickEigen
	return q.choose(driver.SyevBatched, q.versions.HasSyevBatched(), enough && a.Rows <= largestBatched, driver.Syevd)
}

// svdRoutine chooses for a tall matrix. Even with vectors that nobody wants, Xgesvdp gives the values sooner than Xgesvd.
func (q *queue) svdRoutine(a driver.Matrix) driver.Routine {
	if a.Cols > q.versions.LargestSyevd() {
		return q.routing.Choose(driver.Gesvd)
	}
	rivals := blockRival(a, driver.BlockJacobi, driver.Gesvdp, driver.Gesvd)
	countable := a.Rows*a.Cols <= math.MaxInt32 // by orgqr
	if countable {
		rivals = append(rivals, driver.GramLevels)
	}
	switch {
	case suitsBlock(a) || crowdsBlocks(a):
		return q.routing.Choose(driver.BlockJacobi, rivals...)
	case countable && (!a.Single || q.info.FavoursFloat64):
		return q.routing.Choose(driver.GramLevels, rivals...)
	}
	return q.routing.Choose(driver.Gesvdp, rivals...)
}

// suitsBlock reports whether one block of threads should factor a member, even one that is alone.
func suitsBlock(a driver.Matrix) bool {
	return a.Rows*a.Cols <= mostBlockEntries && min(a.Rows, a.Cols) <= widestBlock
}

func crowdsBlocks(a driver.Matrix) bool {
	return a.Batch >= crowdOfBlocks && a.Rows*a.Cols <= 2*mostBlockEntries
}

// blockRival adds our own kernel to the libraries' routines, unless one block would take too long to be worth a try.
func blockRival(a driver.Matrix, own driver.Routine, libraries ...driver.Routine) []driver.Routine {
	const mostEntries = 1 << 16
	if a.Rows*a.Cols > mostEntries {
		return libraries
	}
	return append(libraries, own)
}

func (q *queue) FusesSVD(a driver.Matrix) bool { return suitsBlock(a) || crowdsBlocks(a) }

func (q *queue) FusesRidge(a driver.Matrix, targets int) bool {
	long, short := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	small := long <= longestFusedRidge && short <= largestFusedTriangle && targets <= mostFusedTargets
	work := long * short * targets
	if a.Rows < a.Cols || targets >= short { // then every member takes such a product, refined or not
		work *= 4
	}
	return small && work <= mostFusedResidual && 8*planRidge(long, short, targets).room <= q.sharedBytes
}

// ridgeRoutine chooses for a fused solve. One thread reads a member's rows in turn, so long members need a long batch.
func (q *queue) ridgeRoutine(a driver.Matrix, targets int) driver.Routine {
	long, short := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	rowsRead := long * (1 + targets)
	keepsBusy := rowsRead <= max(rowsReadAlone, a.Batch/membersPerRowRead)
	return q.choose(driver.ThreadRidge, short <= widestForThreads, keepsBusy && rowsRead*short <= mostReadByThread, driver.BlockRidge)
}

func (q *queue) FusesTriangleNorms(order int) bool {
	return order <= largestFusedTriangle && 8*planNorms(order).room <= q.sharedBytes
}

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
