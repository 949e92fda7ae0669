package kernels

import "math"

// With S = diag(√w), q = √w/|√w| and P = I − q·qᵀ, a kernel system with weights and an intercept is
// (P·S·K·S·P + λI)·Y = P·S·B, and X = S·Y. The null direction q is given the mean of the other eigenvalues.

// FramedKernels are the arguments of [SmallFramedKernels].
type FramedKernels[S Float] struct {
	// X has a last row for an intercept if it is taller than K.
	K, B, X Batch[S]
	// Weights are columns, or absent.
	Weights   Batch[float64]
	Lambda    float64
	Estimates []RidgeEstimate
	Summaries []FrameSummary
}

// SmallFramedKernels solves them as [SmallRidge] does plain ones. Each Asymmetry is scaled as the frame scales the trace.
func SmallFramedKernels[S Float](team *Team, p FramedKernels[S]) {
	n, k := p.K.Rows, p.B.Cols
	cost := kernelCost(n, k)
	cost.entries += 12*n + 4*k + 16
	job := frameJob[S]{a: p.K, weights: p.Weights, summaries: p.Summaries}
	eachGroup(team, p.K.Count, cost, func(g *group[float64], lo, hi int) {
		part := job.members(lo, hi)
		r := framedKernel{f: part.interleaveWeights(g), centred: p.X.Rows > n, summaries: part.summaries}
		r.laneRidge = laneRidge[float64]{group: g, lambda: p.Lambda, estimates: p.Estimates[lo:hi]}
		loadKernels(&r.laneRidge, part.a, p.B.members(lo, hi))
		r.enter()
		if !r.solveKernel() {
			return
		}
		r.leave()
		x := p.X.members(lo, hi).Transposed()
		deinterleave(x.columns(0, n), r.y.t())
		if r.centred {
			deinterleave(x.columns(n, n+1), r.meanB.asColumn())
		}
	})
}

// A framedKernel is a group of those.
type framedKernel struct {
	laneRidge[float64]
	f         laneFramer
	summaries []FrameSummary
	// The rest are for an intercept, which takes the place of meanB.
	centred         bool
	q, meanK, meanB laneVector[float64]
}

func (r *framedKernel) enter() {
	given := r.trace()
	if r.centred {
		r.meanK, r.meanB = r.centre(r.gram), r.centre(r.y)
		r.centre(r.gram.t())
	}
	r.f.weighRows(r.gram)
	r.f.weighRows(r.gram.t())
	r.f.weighRows(r.y)
	framed := r.trace()
	for k := range r.estimates {
		r.estimates[k].Asymmetry *= framed[k] / given[k]
	}
	if r.centred {
		r.liftNullDirection(framed)
	}
}

func (r *framedKernel) trace() []float64 {
	sum := r.vector(1)
	r.addProduct(1, r.gram.diagonal().asColumn().t(), r.f.ones, sum)
	return sum.data
}

// centre returns the means that it takes from the columns.
func (r *framedKernel) centre(samples laneMatrix[float64]) laneVector[float64] {
	mean, drift := r.f.subtractMeans(samples)
	r.subtractOuter(r.f.ones, drift, samples)
	return mean
}

// liftNullDirection also finds q and the offsets.
func (r *framedKernel) liftNullDirection(traces []float64) {
	n := r.gram.rows
	inverseNorms, minusLifts, offsets, heaviest := r.perLane(), r.perLane(), r.perLane(), r.perLane()
	r.addSquares(offsets, r.meanK)
	r.findLargest(heaviest, r.f.roots) // since the columns are weighted too
	for k, norm := range r.f.norms[:r.count] {
		inverseNorms[k], minusLifts[k] = 1/norm, -traces[k]/float64(n-1)
		r.summaries[k].Offsets = norm * heaviest[k] * math.Sqrt(offsets[k])
	}
	r.q = r.vector(n)
	r.copyVector(r.q, r.f.roots)
	r.scale(r.q, inverseNorms)

	scaled := r.vector(n)
	r.copyVector(scaled, r.q)
	r.scale(scaled, minusLifts)
	r.subtractOuter(scaled, r.q, r.gram)
}

// leave turns Y into X, and meanB into the intercept.
func (r *framedKernel) leave() {
	if r.centred { // the intercept would make up for the rounding along q, times the offsets of K
		along := r.vector(r.y.cols)
		r.addProduct(1, r.y.t(), r.q, along)
		r.subtractOuter(r.q, along, r.y)
	}
	r.f.weighRows(r.y)
	if r.centred {
		r.addProduct(-1, r.y.t(), r.meanK, r.meanB)
	}
}
