package kernels

import "math"

// estimateSmallest finds the least singular value that is kept.
func (q *eliminated[S]) estimateSmallest() {
	const nearlyEven = 2
	e := &q.estimate
	if e.Longest <= nearlyEven*e.Shortest || e.Rank < q.a.Cols {
		e.UnitSmallest = q.smallest(func(int) float64 { return e.Longest }, q.plan.Noise)
		e.Smallest = e.UnitSmallest * e.Longest
		return
	}
	e.UnitSmallest = q.smallest(func(j int) float64 { return math.Sqrt(q.squares[j]) }, q.plan.Noise)
	e.Smallest = e.Shortest * q.smallest(func(int) float64 { return e.Shortest }, 0)
}

// estimateLargest finds |A|₂ from below, by power iteration, unless that is done.
func (q *eliminated[S]) estimateLargest() {
	if q.estimate.Largest > 0 {
		return
	}
	x, xRoom := scratchColumns[S](q.a.Cols, 1)
	defer xRoom.Release()
	image, imageRoom := scratchColumns[S](q.a.Rows, 1)
	defer imageRoom.Release()
	startIteration(x.column(0))
	for range powerRounds {
		TakeRoundTrip(q.team, q.a, RoundTrip[S]{Alpha: 1, X: x, Z: image, Y: x})
		q.estimate.Largest = normalizeVector(x.column(0)) / normalizeVector(image.column(0))
	}
}

// smallest estimates the least singular value of F·D⁻¹ from above, given D's diagonal, and looks more closely if it is near the noise.
func (q *eliminated[S]) smallest(unit func(column int) float64, noise float64) (value float64) {
	const closeRounds, near = 10, 8
	x, xRoom := scratchColumns[float64](q.a.Cols, 1)
	defer xRoom.Release()
	image, imageRoom := scratchColumns[float64](q.a.Rows, 1)
	defer imageRoom.Release()
	timesUnits := func() {
		for j := range x.Rows {
			x.Data[j] *= unit(j)
		}
	}
	startIteration(x.column(0))
	for round := range closeRounds {
		inDoubt := noise < value && value < near*noise
		if round >= powerRounds && !inDoubt {
			break
		}
		timesUnits()
		q.factors.T().solve(image, x)
		normalizeVector(image.column(0))
		q.factors.solve(x, image)
		timesUnits()
		value = 1 / normalizeVector(x.column(0))
	}
	return value
}

// droppedProbes is the number of random vectors in a sample. It understates a norm threefold about once in 10,000 times.
const droppedProbes = 12

var droppedStream = Stream{Role: 1<<31 + 3}

// dropped estimates the first singular value that the factors leave out. That is the norm of the part E of A that is
// orthogonal to both their sides, in which their own errors count only as squares. It looks again if that may be above the floor.
func (q *eliminated[S]) dropped(floor float64) float64 {
	probes, probeRoom := scratchColumns[float64](q.a.Cols, droppedProbes)
	defer probeRoom.Release()
	image, imageRoom := scratchColumns[float64](q.a.Rows, droppedProbes)
	defer imageRoom.Release()
	FillNormal(q.team, probes.T(), droppedStream, 0, 1)
	q.factors.right.removeFrom(probes)
	TakeRoundTrip(q.team, q.a, RoundTrip[float64]{Alpha: 1, X: probes, Z: image})
	q.factors.left.removeFrom(image)
	if size := sampledNorm(image); size <= floor/2 {
		return size
	}

	// A sample overstates the norm of many equal values. That of EᵀE does so by the root of as much.
	TakeRoundTrip(q.team, q.a, RoundTrip[float64]{B: image, Y: probes})
	q.factors.right.removeFrom(probes)
	return math.Sqrt(sampledNorm(probes))
}

// sampledNorm estimates the 2-norm of a matrix from its image of random columns, by Gershgorin's bound for their Gram matrix.
func sampledNorm(image Matrix[float64]) float64 {
	largest := 0.0
	for i := range image.Cols {
		sum := 0.0
		for j := range image.Cols {
			sum += math.Abs(Dot(image.column(i), image.column(j)))
		}
		largest = max(largest, sum)
	}
	return math.Sqrt(largest / float64(image.Cols))
}
