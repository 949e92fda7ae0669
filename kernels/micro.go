package kernels

import (
	"os"
	"slices"
	"strings"
	"unsafe"
)

//go:generate go run ./internal/generate

// A tile of C is tileRows rows of a few cache lines each, on every CPU, so packing
// and the loops around the micro-kernel are shared.
const (
	tileRows      = 6
	lineBytes     = 64
	mostTileLines = 4
	mostDotCols   = 6
	mostAxpyRows  = 3
)

// stripCols is the width of the strips that the rotate micro-kernel works on.
const stripCols = 16

// tileCols returns the entries in a cache line.
func tileCols[T Float]() int { return lineBytes / sizeOf[T]() }

// A tileKernel sets C = alpha·A·B + beta·C, and does not read C when beta is 0.
// A is rows×depth, with 0 < rows ≤ tileRows. B and C are row-major, and as wide as
// the kernel. While it runs it may prefetch depth/4 cache lines from next.
type tileKernel[T Float] func(
	rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride int, c *T, cStride int, alpha, beta T, next *T,
)

// A dotKernel adds alpha·A·B to C, which may have any number of rows. A is row-major, and B is
// column-major with as many columns as the kernel is wide.
type dotKernel[T, S Float] func(rows, depth int, a *S, stride int, b *T, bStride int,
	alpha T, c *T, cRowStride, cColStride int)

// An axpyKernel adds Xᵀ·A to a C that has as many rows as the kernel is high. A and C are row-major.
type axpyKernel[T, S Float] func(rows, cols int, a *S, stride int, x *T, xRowStride, xColStride int, c *T, cStride int)

// thinKernels multiply a large A, which is stored as S, by a thin matrix.
type thinKernels[T, S Float] struct {
	// dots[i] is i+1 columns wide, for i < dotCols.
	dots [mostDotCols]dotKernel[T, S]
	// axpys[i] is i+1 rows high.
	axpys [mostAxpyRows]axpyKernel[T, S]
}

// thinFor returns the thin kernels that compute in T and read S, which is no wider.
func thinFor[T, S Float]() *thinKernels[T, S] {
	if sizeOf[S]() == sizeOf[T]() {
		return (*thinKernels[T, S])(unsafe.Pointer(&microFor[T]().thin))
	}
	return (*thinKernels[T, S])(unsafe.Pointer(&microFor[T]().widening))
}

// A crossKernel adds Xᵀ·A to C. All are row-major, and X and A have depth rows. For each of those
// it may prefetch aBytes from nextA and bBytes from nextB.
type crossKernel[T Float] func(depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int,
	nextA *byte, aBytes int, nextB *byte, bBytes int)

// A stackKernel sets tiles·tileRows rows of C to Xᵀ·A, from the top, so a row may run on into those below it.
type stackKernel[T Float] func(tiles, depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int)

// A runKernel sets tiles of C that lie side by side to A·B, where A is as for a tileKernel and the panels of
// B start panelStride apart. It may prefetch the memory that lies bytesAhead of each store.
type runKernel[T, C Float] func(tiles, rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride, panelStride int,
	c *C, cStride, bytesAhead int)

// A packKernel cuts the rows of a row-major block into contiguous panels of one width, which start panelStride apart.
type packKernel[T Float] func(panels, rows int, src *T, srcStride int, dst *T, panelStride int)

// microKernels are the innermost loops for one instruction set and precision.
// portable.go has each in plain Go, and internal/generate writes their assembly.
type microKernels[T Float] struct {
	// tile[i] is i+1 cache lines wide, for i < tileLines.
	tile      [mostTileLines]tileKernel[T]
	tileLines int
	// crossTile[i][j] has i+1 rows of j+1 cache lines, for j < tileLines.
	crossTile [tileRows][mostTileLines]crossKernel[T]
	// crossStack[i] is i+1 cache lines wide, for i < tileLines.
	crossStack [mostTileLines]stackKernel[T]
	// run[i] is as wide as tile[i]. So is roundingRun[i], which is for float64 alone.
	run         [mostTileLines]runKernel[T, T]
	roundingRun [mostTileLines]runKernel[T, float32]
	// widening is thin for an A in float32, and is for float64 alone.
	thin     thinKernels[T, T]
	widening thinKernels[T, float32]
	dotCols  int
	// packNarrow has panels of tileRows columns, and packWide those of the widest tile.
	packNarrow, packWide packKernel[T]
	// shortRows is a tile for a C of any size, which it neither reads nor writes beyond its columns.
	shortRows func(rows, cols, depth int, a *T, aRowStride, aColStride int, b *T, bStride int,
		c *T, cStride int, alpha, beta T)
	// substitute solves L·X = B in place for up to tileRows rows. L is stored by columns of
	// tileRows entries, with reciprocals on its diagonal.
	substitute func(rows int, l, b *T, bStride, lines int)
	// transpose[i], unless nil, has vectors of 2ⁱ pieces.
	transpose [transposeWidths]transposeKernel[T]
	dot       func(x, y []T) T
	// axpy adds alpha·x to y.
	axpy func(alpha T, x, y []T)
	// scale multiplies x by alpha.
	scale func(alpha T, x []T)
	// dots adds alpha·A·x to y. Here and below A is rows×cols, row-major and not empty.
	dots func(rows, cols int, a *T, stride int, x *T, alpha T, y *T)
	// axpys adds alpha·Aᵀx to y.
	axpys func(rows, cols int, a *T, stride int, x *T, alpha T, y *T)
	// dotsAndAxpys adds alpha·A·x to y and alpha·Aᵀu to v, in one reading of A. y and v may overlap.
	dotsAndAxpys func(rows, cols int, a *T, stride int, x *T, alpha T, y, u, v *T)
	// ger adds alpha·x·yᵀ to A.
	ger func(rows, cols int, a *T, stride int, x *T, alpha T, y *T)
	// rotate applies n rotations (c, s) to rows (0, 1), (1, 2), … of a packed strip
	// that is two cache lines wide: (x, y) ← (c·x + s·y, c·y − s·x).
	rotate func(n int, cs, strip *T)
	// rotateColumns is the lane kernel rotate for one column-major matrix.
	rotateColumns func(rows, n int, a *T, stride int, turns *T)

	block          blockKernels[T]
	lanes, oneLane laneKernels[T]
	secular        secularKernels[T]
	shifted        shiftedKernels[T]
}

// panelCols returns the width of the widest tile.
func (k *microKernels[T]) panelCols() int { return k.tileLines * tileCols[T]() }

// hasMasks reports whether part of a vector is loaded or stored in one step, as with AVX-512.
func (k *microKernels[T]) hasMasks() bool { return k.lanes.width == tileCols[T]() }

// An instructionSet is one CPU's choice of micro-kernels.
type instructionSet struct {
	name string
	f64  microKernels[float64]
	f32  microKernels[float32]
	// normals sets out to scale times the stream's normals in a row, from Philox
	// block firstBlock on. len(out) is a positive multiple of normalsGroup.
	normals func(out []float64, s Stream, row, firstBlock uint32, scale float64)
}

var portable = instructionSet{
	name:    "portable",
	f64:     portableKernels[float64](),
	f32:     portableKernels[float32](),
	normals: normalsPortable,
}

// kernelsVariable names a set to use in place of the widest.
const kernelsVariable = "RIDGELESS_KERNELS"

var active = choose(available(), os.Getenv(kernelsVariable))

// choose returns the wanted set, or else the first, of those that agree with the portable one.
func choose(sets []instructionSet, wanted string) instructionSet {
	sets = append(sets, portable)
	named := slices.IndexFunc(sets, func(set instructionSet) bool { return strings.EqualFold(set.name, wanted) })
	for _, set := range sets[max(named, 0):] {
		if set.check() == nil {
			return set
		}
	}
	return portable
}

// InstructionSet names the micro-kernels chosen for this CPU.
func InstructionSet() string { return active.name }

func microFor[T Float]() *microKernels[T] {
	if sizeOf[T]() == 8 {
		return (*microKernels[T])(unsafe.Pointer(&active.f64))
	}
	return (*microKernels[T])(unsafe.Pointer(&active.f32))
}

// Dot returns xᵀy.
func Dot[T Float](x, y []T) (sum T) {
	const fewTerms = 8 // which take less time than adding up a vector's lanes
	if len(x) > fewTerms {
		return microFor[T]().dot(x, y[:len(x)])
	}
	for i, entry := range x {
		sum += entry * y[i]
	}
	return sum
}

// Axpy adds alpha·x to y.
func Axpy[T Float](alpha T, x, y []T) { microFor[T]().axpy(alpha, x, y[:len(x)]) }
