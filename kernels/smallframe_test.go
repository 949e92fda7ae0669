package kernels

import (
	"fmt"
	"math"
	"testing"
)

func TestSmallFrame(t *testing.T) { withEachSet(t, testSmallFrame[float64], testSmallFrame[float32]) }

// All but the last row of a frame must have the weighted scatter of the samples about their mean.
func testSmallFrame[S Float](t *testing.T) {
	const count, offset = 11, 1000
	random := seeded()
	for trial, shape := range [][3]int{{2, 1, 1}, {9, 3, 2}, {4, 20, 1}, {70, 9, 3}, {70, 9, 3}, {400, 2, 1}, {400, 2, 1}} {
		m, n, width := shape[0], shape[1], shape[1]+shape[2]
		samples, weights := newBatch[S](random, count, m, width), newBatch[float64](random, count, m, 1)
		for k := range count {
			Copy(nil, samples.member(k), guarded[S](m, width, false, func(_, _ int) float64 { return offset + random.NormFloat64() }))
			Copy(nil, weights.member(k), guarded[float64](m, 1, false, func(_, _ int) float64 { return 0.1 + random.Float64() }))
		}
		framed := Batch[float64]{RowMajor(make([]float64, count*m*width), m, width, width), count, m * width}
		if trial%2 == 0 {
			framed.RowStride, framed.ColStride = 1, m
		}
		means := Batch[float64]{RowMajor(make([]float64, count*width), 1, width, width), count, width}
		summaries := make([]FrameSummary, count)
		SmallFrame(NewTeam(2), samples.columns(0, n), samples.columns(n, width), weights, framed, means, summaries)

		for k, summary := range summaries {
			what, given, w := fmt.Sprint("member ", k, " of ", shape), samples.member(k), weights.member(k)
			mean, total := make([]float64, width), 0.0
			for i := range m {
				total += w.get(i, 0)
				for j := range mean {
					mean[j] += w.get(i, 0) * (given.get(i, j) - offset)
				}
			}
			centred := guarded[float64](m, width, false, func(i, j int) float64 {
				return math.Sqrt(w.get(i, 0)) * (given.get(i, j) - offset - mean[j]/total)
			})
			kept := framed.member(k).Block(0, 0, m-1, width)
			expectEntries(t, what+", scatter", naiveProduct(kept.T(), kept), naiveProduct(centred.T(), centred).get, 1e-14*float64(m))
			expectEntries(t, what+", means", means.member(k), func(_, j int) float64 { return offset + mean[j]/total }, 1e-12)
			if want := offset * math.Sqrt(total*float64(n)); summary.Live != m || math.Abs(summary.Offsets/want-1) > 0.01 {
				t.Fatalf("%s: the summary is %+v", what, summary)
			}
		}
	}
}
