//go:build cuda

package cuda

import (
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// InvertCholesky overwrites A with L, with zeros above it, and the lower half of the stack with L⁻ᵀ.
// It returns estimates of their norms, of which the first is NaN if a member failed.
func (q *queue) InvertCholesky(a, stack driver.Matrix) ([][2]float64, error) {
	n := a.Rows
	whole, lowerHalf := span{0, n}, span{n, 2 * n}
	norms := make([][2]float64, a.Batch)
	return norms, q.runInParts(func(j *job, part span) {
		p := panelled{j, part.of(a), part.of(stack)}
		j.writes(a, stack)
		power := j.newPowerIteration(p.l, block(p.stack, lowerHalf, whole))
		j.copy(block(p.stack, whole, whole), kernels.Lower, p.l)
		j.fill(power.z, kernels.Whole, 0)
		j.fill(p.l, kernels.Upper, 0)
		p.factor(whole)
		if j.err == nil {
			power.estimate(norms[part.lo:part.hi])
			j.cramped = false // A is spent, so a smaller part is no remedy
		}
	}, a)
}

// As in kernels/cuda/norms.cuh.
const probeVectors, bandRows, rowSlices, squareParts = 4, 32, 16, 16

// probeRole is apart from the roles of any data, which could otherwise lie along the first vectors.
const probeRole = 1 << 31

// A powerIteration estimates the norms of L and Z. Its other matrices have a member for each of those.
type powerIteration struct {
	j                       *job
	l, z                    driver.Matrix
	probes, images, squares driver.Matrix
}

func (j *job) newPowerIteration(l, z driver.Matrix) powerIteration {
	vectors := func() driver.Matrix { return j.rowMajor(false, 2*l.Batch, l.Rows, probeVectors) }
	squares := j.rowMajor(false, 2*l.Batch, probeVectors, 1)
	return powerIteration{j: j, l: l, z: z, probes: vectors(), images: vectors(), squares: squares}
}

func (p powerIteration) estimate(norms [][2]float64) {
	const products = 4
	j, n := p.j, p.l.Rows
	plan := blockPlan{threads: bandRows * rowSlices, room: probeVectors * (bandRows*(rowSlices+1) + squareParts + 1)}
	j.fillNormal(member(p.probes, 0), kernels.Stream{Role: probeRole}, 0, 1)
	probes, images := p.probes, p.images
	probesApart := 0 // all members start from the same vectors
	for product := range products {
		// Starting with Lᵀ and Zᵀ makes the products those of G and G⁻¹.
		arguments := words{}.ints(n).flag(product%2 == 0).views(p.l, p.z)
		arguments = append(arguments, address(probes), uint64(probesApart), address(images))
		j.launchBlocks(j.kernels.smallPower, images.Batch*ceilDiv(n, bandRows), plan, arguments)
		probes, images, probesApart = images, probes, n
	}
	j.reduceRows(driver.SumSquares, p.squares, probes.T())
	for at, square := range j.values(p.squares) {
		norm := &norms[at/probeVectors/2][at/probeVectors%2]
		*norm = max(*norm, math.Sqrt(square))
	}
}
