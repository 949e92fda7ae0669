//go:build cuda

package cuda

import (
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// More operations of the map kernel. For the last three, b is the largest entry of
// each member, and 2ᵉ is the power of two at or below its magnitude.
const (
	opFill        driver.MapOp = 100 + iota // alpha
	opCopy                                  // a
	opSanitize                              // a, or the identity unless b is finite
	opNormalize                             // a/2ᵉ, or the identity if b is 0 or not finite
	opDenormalize                           // a·2ᵉ, 0 if b is 0, or NaN unless b is finite
)

func (q *queue) Copy(dst, src driver.Matrix) error {
	return q.applyTo(opCopy, dst, kernels.Whole, src, src, 0, 0)
}

func (q *queue) CopyMembers(dst, src driver.Matrix, pairs [][2]int) error {
	return q.run(func(j *job) {
		j.reads(src)
		j.writes(dst)
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&pairs[0])), len(pairs)*int(unsafe.Sizeof(pairs[0])))
		list := j.allocate(len(bytes)).Address
		j.upload(list, bytes)
		if runsDown(dst) {
			dst, src = dst.T(), src.T()
		}
		arguments := append(words{}.views(dst, src), list)
		j.launch(j.kernels.copyMembers, extent{len(pairs), dst.Rows, dst.Cols}, alongRows, arguments)
	})
}

func (q *queue) Fill(dst driver.Matrix, part kernels.Triangle, value float64) error {
	return q.applyTo(opFill, dst, part, dst, dst, value, 0)
}

func (q *queue) MirrorLower(a driver.Matrix) error {
	return q.applyTo(opCopy, a.T(), kernels.Lower, a, a, 0, 0)
}

func (q *queue) Map(op driver.MapOp, dst, a, b driver.Matrix, alpha, beta float64) error {
	return q.applyTo(op, dst, kernels.Whole, a, b, alpha, beta)
}

// applyTo is job.apply as a whole primitive.
func (q *queue) applyTo(
	op driver.MapOp, dst driver.Matrix, part kernels.Triangle, a, b driver.Matrix, alpha, beta float64,
) error {
	return q.run(func(j *job) {
		j.reads(a, b)
		j.writes(dst)
		j.apply(op, dst, part, a, b, alpha, beta)
	})
}

func (j *job) copy(dst driver.Matrix, part kernels.Triangle, src driver.Matrix) {
	j.apply(opCopy, dst, part, src, src, 0, 0)
}

func (j *job) fill(dst driver.Matrix, part kernels.Triangle, value float64) {
	j.apply(opFill, dst, part, dst, dst, value, 0)
}

// runsDown reports whether m's nearest entries in memory lie down its columns.
func runsDown(m driver.Matrix) bool {
	return m.Rows > 1 && m.RowStride != 0 && (m.Cols == 1 || m.RowStride < max(m.ColStride, -m.ColStride))
}

// apply sets one part of dst to op(a, b).
func (j *job) apply(
	op driver.MapOp, dst driver.Matrix, part kernels.Triangle, a, b driver.Matrix, alpha, beta float64,
) {
	if runsDown(dst) {
		dst, part, a, b = dst.T(), part.T(), a.T(), b.T()
	}
	width := alongRows
	if runsDown(a) || runsDown(b) {
		width = transposing
	}
	arguments := words{}.ints(int(op), int(part)).views(dst, a, b).floats(alpha, beta)
	switch op {
	case driver.Affine, driver.Add, driver.Multiply, opFill, opCopy:
		const rowsTogether = 4 // as in the kernel
		groups := extent{dst.Batch, ceilDiv(dst.Rows, rowsTogether), dst.Cols}
		j.launch(j.kernels.mapPlainly, groups, width, arguments.ints(dst.Rows))
	default:
		j.launch(j.kernels.mapEntries, extentOf(dst), width, arguments)
	}
}

func (q *queue) FillNormal(dst driver.Matrix, stream kernels.Stream, firstRow int, scale float64) error {
	return q.run(func(j *job) {
		j.writes(dst)
		j.fillNormal(dst, stream, firstRow, scale)
	})
}

func (j *job) fillNormal(dst driver.Matrix, stream kernels.Stream, firstRow int, scale float64) {
	arguments := append(words{}.views(dst).ints(dst.Cols), stream.Seed, uint64(stream.Trial), uint64(stream.Role))
	blocksOfFour := extent{dst.Batch, dst.Rows, ceilDiv(dst.Cols, 4)}
	j.launch(j.kernels.fillNormal, blocksOfFour, alongRows, arguments.ints(firstRow).floats(scale))
}

func (q *queue) ReduceRows(op driver.ReduceOp, dst, a driver.Matrix) error {
	return q.runInParts(func(j *job, part span) {
		j.reads(a)
		j.writes(dst)
		j.reduceRows(op, part.of(dst), part.of(a))
	}, a)
}

// reduceRows shortens long rows by a tree of passes, in which each thread reduces
// one run of consecutive entries. The order is fixed, so results repeat exactly
// and the first of two largest entries wins.
func (j *job) reduceRows(op driver.ReduceOp, dst, a driver.Matrix) {
	const run, lastRun = 32, 128
	for a.Cols > lastRun {
		runs := ceilDiv(a.Cols, run)
		partial := j.rowMajor(false, a.Batch, a.Rows, runs)
		if runsDown(a) {
			partial.RowStride, partial.ColStride = 1, a.Rows
		}
		j.reduceRuns(op, partial, a, run)
		a = partial
		if op != driver.Largest {
			op = driver.Sum
		}
	}
	j.reduceRuns(op, dst, a, a.Cols)
}

func (j *job) reduceRuns(op driver.ReduceOp, dst, a driver.Matrix, run int) {
	starts, down := a, runsDown(dst)
	starts.ColStride *= run
	if down {
		dst, starts = dst.T(), starts.T()
	}
	arguments := words{}.ints(int(op)).views(dst, starts).ints(a.ColStride, run, a.Cols).flag(down)
	j.launch(j.kernels.reduceRuns, extentOf(dst), alongRows, arguments)
}
