package kernels

import "math"

// acrossLanes is byRows for members that are too small to repay a call each.
func (j frameJob[S]) acrossLanes(team *Team) {
	m, width := j.a.Rows, j.framed.Cols
	cost := memberCost{entries: 2*laneEntries(m, width) + 8*(m+width+1), work: 16 * m * width}
	eachGroup(team, j.a.Count, cost, func(g *group[float64], lo, hi int) {
		part, n := j.members(lo, hi), j.a.Cols
		f := part.interleaveWeights(g)
		f.frame(interleave(g, part.a), part.framed.columns(0, n), part.means.columns(0, n))
		f.frame(interleave(g, part.b), part.framed.columns(n, width), part.means.columns(n, width))
		for k := range part.means.Count {
			mean := part.means.Data[k*part.means.Stride:][:n]
			part.summaries[k].Offsets = f.norms[k] * math.Sqrt(Dot(mean, mean))
		}
	})
}

// A laneFramer is a framer for each lane.
type laneFramer struct {
	*group[float64]
	ones, roots, shares laneVector[float64]
	norms               []float64
	q, damping          laneVector[float64] // one entry each; the second is 1/(1 + q)
	weighted            bool
}

func (j *frameJob[S]) interleaveWeights(g *group[float64]) laneFramer {
	m := j.a.Rows
	lanes := laneFramer{group: g, ones: g.constant(m, 1), norms: g.perLane(), weighted: j.weights.present()}
	lanes.q, lanes.damping = g.vector(1), g.vector(1)
	lanes.roots, lanes.shares = lanes.ones, g.constant(m, 1/float64(m))
	if lanes.weighted {
		lanes.roots, lanes.shares = g.vector(m), g.vector(m)
	}
	f := newFramer(g.plain(3, m).Data, m)
	for k := range g.count {
		j.weighMember(&f, k)
		for i := 0; i < m && lanes.weighted; i++ {
			lanes.roots.data[i*g.width+k], lanes.shares.data[i*g.width+k] = f.roots[i], f.shares[i]
		}
		q := f.roots[m-1] / f.norm
		lanes.norms[k], lanes.q.data[k], lanes.damping.data[k] = f.norm, q, 1/(1+q)
	}
	return lanes
}

// frame stores some columns of the samples in their frame, and their means unless those are absent.
func (f *laneFramer) frame(samples laneMatrix[float64], framed, means Batch[float64]) {
	if means.present() {
		mean, shift := f.subtractMeans(samples)
		f.addProduct(1, samples.row(samples.rows-1).asColumn(), f.q, shift)
		f.scale(shift, f.damping.data)
		f.subtractOuter(f.ones, shift, samples)
		deinterleave(means.Transposed(), mean.asColumn())
	}
	f.weighRows(samples)
	deinterleave(framed, samples)
}

// subtractMeans returns the means of the columns, and the part of those that rounding has left in them.
func (f *laneFramer) subtractMeans(samples laneMatrix[float64]) (mean, drift laneVector[float64]) {
	mean, drift = f.vector(samples.cols), f.vector(samples.cols)
	f.addProduct(1, samples.t(), f.shares, mean)
	for j := range samples.cols {
		SnapMeans(mean.entry(j)[:f.count], samples.entry(samples.rows-1, j), 1)
	}
	f.subtractOuter(f.ones, mean, samples)

	f.addProduct(1, samples.t(), f.shares, drift)
	f.micro.axpy(1, drift.data, mean.data)
	return mean, drift
}

func (f *laneFramer) weighRows(samples laneMatrix[float64]) {
	for column := 0; column < samples.cols && f.weighted; column++ {
		f.multiply(f.roots, samples.column(0, column))
	}
}
