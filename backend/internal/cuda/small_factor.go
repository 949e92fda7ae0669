//go:build cuda

package cuda

import "github.com/ridgeless/ridgeless/backend/internal/driver"

// A columnPlan shares the columns of an m×n member among teams of threads.
type columnPlan struct {
	blockPlan
	team int
}

// planColumns gives a team to each of so many columns, or pairs of them.
func planColumns(m, turns int) columnPlan {
	const entriesPerThread = 8
	team := powerAbove(ceilDiv(m, entriesPerThread), 1, warpLanes)
	teams := powerAbove(turns, 1, mostThreads)
	threads := powerAbove(teams*team, warpLanes, mostThreads)
	return columnPlan{blockPlan{threads: threads}, min(threads/teams, warpLanes)}
}

// leading pads a column to an odd number of teams, so that neighbouring teams read different banks of memory.
func (p columnPlan) leading(rows int) int {
	const banks = 16 // of float64
	if p.team >= banks {
		return rows | 1
	}
	return (ceilDiv(rows, p.team) | 1) * p.team
}

// householderVectors is the number of vectors that the kernels' Householder keeps beside its matrix.
const householderVectors = 4

// smallQR is kernels/cuda/householder.cuh.
func (j *job) smallQR(a, q, r driver.Matrix) {
	j.reads(a)
	j.writes(q, r)
	m, n := a.Rows, a.Cols
	plan := planColumns(m, ceilDiv(n, 2))
	plan.room = n * (plan.leading(m) + householderVectors)
	arguments := words{}.ints(m, n, plan.leading(m)).optional(a, q, r)
	j.launchBlocks(j.kernels.smallQR, a.Batch, plan.blockPlan, arguments)
}

// smallSVD is kernels/cuda/jacobi.cuh. It writes a byte for each member at the address of failures.
func (j *job) smallSVD(p decomposition, failures uint64) {
	j.reads(p.a)
	j.writes(p.u, p.s, p.v)
	m, n := p.a.Rows, p.a.Cols
	plan := planColumns(m, ceilDiv(n, 2))
	plan.room = n * (plan.leading(m) + plan.leading(n) + householderVectors)
	arguments := words{}.ints(m, n, plan.leading(m), plan.leading(n)).optional(p.a, p.u, p.s, p.v)
	j.launchBlocks(j.kernels.smallSVD, p.a.Batch, plan.blockPlan, append(arguments, failures))
}
