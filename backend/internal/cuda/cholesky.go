//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (q *queue) Cholesky(a driver.Matrix) ([]bool, error) {
	return q.withVerdicts(func(j *job, part span, marks driver.Matrix) { j.cholesky(part.of(a), marks) }, a)
}

func (q *queue) CholeskyMarking(a, marks driver.Matrix) error {
	return q.runInParts(func(j *job, part span) { j.cholesky(part.of(a), part.of(marks)) }, a)
}

func (j *job) cholesky(a, marks driver.Matrix) {
	j.writes(a, marks)
	routine := j.choleskyRoutine(a)
	if routine == driver.BlockCholesky {
		j.choleskyByPanels(a)
		j.markFailures(marks, driver.Matrix{}, diagonal(a))
		return
	}
	l, info := j.columnMajor(a, a.Rows, a.Cols), j.newInfo(a)
	j.copy(l, kernels.Lower, a)
	if routine == driver.PotrfBatched {
		j.copy(l.T(), kernels.Lower, a) // it works in the other triangle too
		list := j.listed(columns(l))
		j.do(func() error { return j.stream.solver.PotrfBatched(list, address(info)) })
	} else {
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
			return s.Potrf(w, columns(member(l, k)), address(member(info, k)))
		})
	}
	j.copy(a, kernels.Lower, l)
	// cuSOLVER does not promise to report NaN or Inf, but any reaches the diagonal.
	j.markFailures(marks, info, diagonal(l))
}

// stripWidth is as in kernels/cuda/triangle.cuh.
const stripWidth = 8

func inStrips(n int) int { return ceilDiv(n, stripWidth) * stripWidth }

// triangleRoom is what the kernels' Triangle takes.
func triangleRoom(n, carried int) int {
	padded := inStrips(n)
	leading := (padded+carried+1)/2*2 | 2
	return padded*leading + padded + stripWidth*stripWidth
}

// A panelled is a Cholesky factorisation by panels of columns. They are factored in a stack, which is a copy
// of A with perhaps the identity under it. That becomes Z = L⁻ᵀ, in the same launches.
type panelled struct {
	*job
	l, stack driver.Matrix
}

func (j *job) choleskyByPanels(a driver.Matrix) {
	p := panelled{j, a, a}
	if a.Rows > j.panelWidth() {
		const alignment = 16
		p.stack = columnRange(j.rowMajor(a.Single, a.Batch, a.Rows, ceilDiv(a.Cols, alignment)*alignment), 0, a.Cols)
		j.copy(p.stack, kernels.Lower, a)
	}
	p.factor(span{0, a.Cols})
}

// panelWidth returns the most columns that leave room for the fewest rows under them in this GPU's shared memory.
func (d *device) panelWidth() int {
	if 8*triangleRoom(widestPanel, fewestCarried) > d.sharedBytes {
		return widestPanel / 2
	}
	return widestPanel
}

// end returns the row of the stack from which Z is still zero, in the columns before the given one.
func (p panelled) end(column int) int { return min(p.l.Rows+column, p.stack.Rows) }

// factor does one half of the columns, takes its share from the other by a product, and does that.
func (p panelled) factor(cols span) {
	width := p.panelWidth()
	if cols.hi-cols.lo <= width {
		p.factorPanel(cols)
		return
	}
	middle := cols.lo + ceilDiv(cols.hi-cols.lo, width)/2*width
	left, right, rows := span{cols.lo, middle}, span{middle, cols.hi}, span{middle, p.end(middle)}
	p.factor(left)
	p.gemm(-1, block(p.stack, rows, left), block(p.stack, right, left).T(), 1, block(p.stack, rows, right))
	p.factor(right)
}

// factorPanel is kernels/cuda/panel.cuh.
func (p panelled) factorPanel(cols span) {
	n, width, under := p.l.Rows, cols.hi-cols.lo, p.end(cols.lo)-cols.hi
	share, entriesPerThread := fewestCarried, 16
	if p.l.Batch*under > crowdOfCarried && 8*triangleRoom(width, mostCarried) <= p.sharedBytes {
		share, entriesPerThread = mostCarried, 64
	}
	groups := max(ceilDiv(under, share), 1)
	share = ceilDiv(under, groups)
	var inverse driver.Matrix
	if p.stack.Rows > n {
		inverse = block(p.stack, span{n + cols.lo, n + cols.hi}, cols)
	}
	rows := span{cols.lo, n}
	arguments := words{}.ints(width, under, n-cols.hi, groups, share)
	arguments = arguments.optional(block(p.stack, rows, cols), block(p.l, rows, cols), inverse)
	plan := blockPlan{
		threads: powerAbove(max(width+share, width*(width+share)/entriesPerThread), warpLanes, mostThreads/2),
		room:    triangleRoom(width, share),
	}
	p.launchBlocks(p.kernels.smallCholesky, p.l.Batch*groups, plan, arguments)
}
