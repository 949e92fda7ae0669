package kernels

import "math"

// A regression with weights w and an intercept becomes a plain one if each sample s is replaced by
// √w·(s − mean − shift), and the last is left out. That is a reflection which takes √w to the last
// row, so no null direction is left behind. With the mean's own error δ and q = √(w_last/Σw),
//
//	shift = (δ + q·(s_last − mean))/(1 + q)

// A FrameSummary is what the caller needs to judge a framed member.
type FrameSummary struct {
	// Live counts the positive weights. It is 0 if one is negative or not finite, or their sum is extreme.
	Live int
	// Offsets is the norm of all that centring took from A.
	Offsets float64
}

// SmallFrame sets each member of framed to [A B] in that form, and of means to the row of its weighted means.
// Weights are a column, or absent. If means is absent there is no intercept, and the samples are only weighted.
func SmallFrame[S Float](team *Team, a, b Batch[S], weights, framed, means Batch[float64], summaries []FrameSummary) {
	m, n, k := a.Rows, a.Cols, b.Cols
	team.Ranges(a.Count, ceilDiv(entriesPerTask/4, m*(n+k)), func(lo, hi int) {
		scratch := NewScratch[float64](3*m + n + k)
		defer scratch.Release()
		f := framer{ones: scratch.Data[:m], roots: scratch.Data[m:][:m], shares: scratch.Data[2*m:][:m]}
		f.shift = scratch.Data[3*m:]
		for i := range f.ones {
			f.ones[i] = 1
		}
		f.weigh(RowMajor(f.ones, m, 1, 1))
		for member := lo; member < hi; member++ {
			if weights.present() && (member == lo || weights.Stride != 0) {
				f.weigh(weights.member(member))
			}
			samples, summary := framed.member(member), FrameSummary{Live: f.live}
			Copy(nil, samples.Block(0, 0, m, n), a.member(member))
			Copy(nil, samples.Block(0, n, m, k), b.member(member))
			if means.present() {
				mean := means.member(member).Row(0)
				f.centre(samples, mean)
				summary.Offsets = f.norm * math.Sqrt(Dot(mean[:n], mean))
			}
			if weights.present() {
				f.scaleByRoots(samples)
			}
			summaries[member] = summary
		}
	})
}

// A framer holds one set of weights, and room to apply them.
type framer struct {
	ones, roots, shares []float64 // 1, √w and w/Σw
	norm                float64   // √Σw
	live                int
	shift               []float64
}

func (f *framer) weigh(weights Matrix[float64]) {
	const mostSum = 0x1p200
	sum, valid := 0.0, true
	f.live = 0
	for i := range f.roots {
		weight := weights.Data[i*weights.RowStride]
		f.roots[i], f.shares[i] = math.Sqrt(weight), weight
		sum += weight
		valid = valid && weight >= 0
		if weight > 0 {
			f.live++
		}
	}
	if !valid || sum > mostSum || sum < 1/mostSum {
		f.live = 0
	}
	f.norm = math.Sqrt(sum)
	scaleVector(f.shares, 1/sum)
}

// centre subtracts the mean first, which removes a large offset without error, and then the shift.
func (f *framer) centre(samples Matrix[float64], mean []float64) {
	clear(mean)
	Gemv(nil, 1, samples.T(), f.shares, mean)
	f.subtract(samples, mean)

	clear(f.shift)
	Gemv(nil, 1, samples.T(), f.shares, f.shift)
	last := samples.Rows - 1
	q := f.roots[last] / f.norm
	share := 1 / (1 + q)
	for j, drift := range f.shift {
		entry := *samples.At(last, j)
		mean[j] += drift
		f.shift[j] = share * (drift + q*entry)
	}
	f.subtract(samples, f.shift)
}

// subtract takes one row from every sample.
func (f *framer) subtract(samples Matrix[float64], row []float64) {
	micro := microFor[float64]()
	if samples.ColStride == 1 {
		micro.addOuter(-1, f.ones, row, samples)
	} else {
		micro.addOuter(-1, row, f.ones, samples.T())
	}
}

func (f *framer) scaleByRoots(samples Matrix[float64]) {
	roots := Matrix[float64]{f.roots, samples.Rows, samples.Cols, 1, 0}
	if samples.ColStride != 1 {
		samples, roots = samples.T(), roots.T()
	}
	MultiplyEntries(samples, samples, roots)
}
