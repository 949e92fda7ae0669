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
	job := frameJob[S]{a: a, b: b, weights: weights, framed: framed, means: means, summaries: summaries}
	if framesAcrossLanes(framed.Rows, framed.Cols) {
		job.acrossLanes(team)
		return
	}
	const sharingAFramer = 8
	fewest := min(sharingAFramer, ceilDiv(a.Count, team.available()))
	team.Ranges(a.Count, max(ceilDiv(entriesPerTask, framed.Rows*framed.Cols), fewest), func(lo, hi int) {
		if part := job.members(lo, hi); framed.ColStride == 1 {
			part.byRows()
		} else {
			part.byColumns()
		}
	})
}

// framesAcrossLanes reports whether samples of that shape have too few entries to repay a call each.
func framesAcrossLanes(rows, cols int) bool {
	const mostEntries, shortRow, mostInShortRows = 320, 6, 1024
	return rows*cols <= mostEntries || cols <= shortRow && rows*cols <= mostInShortRows
}

// FramesByColumns reports whether tall samples of that shape are framed and solved quickest if they lie by columns.
func FramesByColumns(rows, cols int) bool {
	const shortRow = 5
	return cols <= shortRow || framesAcrossLanes(rows, cols)
}

// A frameJob holds the arguments of [SmallFrame].
type frameJob[S Float] struct {
	a, b                   Batch[S]
	weights, framed, means Batch[float64]
	summaries              []FrameSummary
}

func (j frameJob[S]) members(lo, hi int) frameJob[S] {
	j.a, j.b, j.weights = j.a.members(lo, hi), j.b.members(lo, hi), j.weights.members(lo, hi)
	j.framed, j.means, j.summaries = j.framed.members(lo, hi), j.means.members(lo, hi), j.summaries[lo:hi]
	return j
}

// byRows subtracts each member's mean first, which removes a large offset without error, and then the shift.
func (j frameJob[S]) byRows() {
	m, n, width := j.a.Rows, j.a.Cols, j.framed.Cols
	scratch := NewScratch[float64](3 * m)
	defer scratch.Release()
	f := newFramer(scratch.Data, m)
	// The last rows of the room take a mean and a shift, and whatever a tile writes beyond them.
	room, roomScratch := ScratchMatrix[float64](m+2, width+tileCols[float64]())
	defer roomScratch.Release()
	clear(room.Data)
	centred, meanRow, shiftRow := room.Block(0, 0, m, width), room.Block(m, 0, 1, width), room.Block(m+1, 0, 1, width)
	mean, shift := meanRow.Row(0), shiftRow.Row(0)

	const tiles = 2
	left, right := newMemberReader[float64](j.a, tiles), newMemberReader[float64](j.b, tiles)
	defer left.release()
	defer right.release()
	tiler, shares := crossTiler[float64]{micro: &active.f64}, RowMajor(f.shares, m, 1, 1)
	// centre copies A or B into the columns from first on, less any mean.
	centre := func(given *Matrix[float64], first int) {
		if j.means.present() {
			clear(mean[first:])
			tiler.addProduct(Whole, &shares, given, meanRow.Block(0, first, 1, given.Cols))
			SnapMeans(mean[first:first+given.Cols], given.Data[(m-1)*given.RowStride:], 1)
		}
		shiftAndWeigh(centred.Block(0, first, m, given.Cols), given, mean[first:], f.ones)
	}
	for k := range j.a.Count {
		j.weighMember(&f, k)
		tiler.nextA, tiler.nextB = left.after(k), right.after(k)
		centre(left.read(k), 0)
		centre(right.read(k), n)
		if j.means.present() {
			clear(shift)
			tiler.addProduct(Whole, &shares, &centred, shiftRow)
			j.settleMeans(&f, k, &centred, mean, shift)
		}
		shiftAndWeigh(j.framed.member(k), &centred, shift, f.roots)
	}
}

// byColumns does the same in place, with vectors that run down the columns.
func (j frameJob[S]) byColumns() {
	m, n, width := j.a.Rows, j.a.Cols, j.framed.Cols
	scratch := NewScratch[float64](3*m + 2*width)
	defer scratch.Release()
	f, mean, shift := newFramer(scratch.Data, m), scratch.Data[3*m:][:width], scratch.Data[3*m+width:]
	for k := range j.a.Count {
		j.weighMember(&f, k)
		samples := j.framed.member(k)
		Copy(nil, samples.Block(0, 0, m, n), j.a.member(k))
		Copy(nil, samples.from(0, n), j.b.member(k))
		if j.means.present() {
			clear(mean)
			Gemv(nil, 1, samples.T(), f.shares, mean)
			SnapMeans(mean, samples.Data[(m-1)*samples.RowStride:], samples.ColStride)
			active.f64.addOuter(-1, mean, f.ones, samples.T())
			clear(shift)
			Gemv(nil, 1, samples.T(), f.shares, shift)
			j.settleMeans(&f, k, &samples, mean, shift)
			active.f64.addOuter(-1, shift, f.ones, samples.T())
		}
		if j.weights.present() {
			MultiplyEntries(samples.T(), samples.T(), RowMajor(f.roots, width, m, 0))
		}
	}
}

// SnapMeans replaces each mean by the entry of one sample, if only rounding tells them apart. A constant column then leaves exact zeros.
func SnapMeans(means, sample []float64, stride int) {
	const rounding = 0x1p-40
	for j, mean := range means {
		if entry := sample[j*stride]; math.Abs(entry-mean) < rounding*math.Abs(mean) {
			means[j] = entry
		}
	}
}

// settleMeans stores member k's means, and turns their errors δ into the shift.
func (j *frameJob[S]) settleMeans(f *framer, k int, centred *Matrix[float64], mean, shift []float64) {
	last, means := centred.Rows-1, j.means.Data[k*j.means.Stride:]
	q := f.roots[last] / f.norm
	damping := 1 / (1 + q)
	for column, drift := range shift {
		means[column] = mean[column] + drift
		entry := *centred.At(last, column)
		shift[column] = damping * (drift + q*entry)
	}
	j.summaries[k].Offsets = f.norm * math.Sqrt(Dot(means[:j.a.Cols], means))
}

// shiftAndWeigh sets row i of dst to weights[i]·(row i of src − shift).
func shiftAndWeigh(dst Matrix[float64], src *Matrix[float64], shift, weights []float64) {
	active.f64.block.shiftAndWeigh(src.Rows, src.Cols, &src.Data[0], src.RowStride, &dst.Data[0], dst.RowStride,
		&shift[0], &weights[0])
}

// weighMember gives f the weights of member k, which follows the one before, and counts those that are live.
func (j *frameJob[S]) weighMember(f *framer, k int) {
	if j.weights.present() && (k == 0 || j.weights.Stride != 0) {
		f.weigh(j.weights.member(k))
	}
	j.summaries[k] = FrameSummary{Live: f.live}
}

// A framer holds one set of weights.
type framer struct {
	ones, roots, shares []float64 // 1, √w and w/Σw
	norm                float64   // √Σw
	live                int
}

// newFramer takes room for three times as many entries as rows, and starts with weights of 1.
func newFramer(room []float64, rows int) framer {
	f := framer{ones: room[:rows], roots: room[rows:][:rows], shares: room[2*rows:][:rows]}
	f.norm, f.live = math.Sqrt(float64(rows)), rows
	fillVector(f.ones, 1)
	fillVector(f.roots, 1)
	fillVector(f.shares, 1/float64(rows))
	return f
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
