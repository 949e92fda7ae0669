package kernels

import (
	"math"
	"slices"
)

// The misfit of a target b and its solution x is |b − A·x|/|W·x|, where W holds the length of each column of A over
// that of the longest. Without W the coefficients of short columns would hide the errors in those of long ones.

// addMisfit takes in one target, given |b − A·x|², Σⱼ|aⱼ|²xⱼ² and the largest |aⱼ|².
func (e *RidgeEstimate) addMisfit(residualSquares, weightedSquares, longestSquare float64) {
	if residualSquares != 0 { // a target of zeros has none
		e.Misfit = max(e.Misfit, math.Sqrt(residualSquares/(weightedSquares/longestSquare)))
	}
}

func (d *laneDesign[T, S]) MeasureMisfits(estimates []RidgeEstimate, wanted []T) {
	d.fillRest()
	n := d.a.cols
	lengths, squares := d.vector(n), d.vector(n)
	for j := range n {
		d.addSquares(lengths.entry(j), d.a.column(0, j))
	}
	longest, above, below := d.perLane(), d.perLane(), d.vector(1)
	d.findLargest(longest, lengths)
	for target := range d.x.cols {
		x := d.x.column(0, target)
		clear(above)
		clear(below.data)
		d.addSquares(above, d.rest.column(0, target))
		d.copyVector(squares, x)
		d.multiply(x, squares)
		d.addProduct(1, lengths.asColumn().t(), squares, below)
		for k := range estimates {
			if wanted[k] != 0 {
				estimates[k].addMisfit(float64(above[k]), float64(below.data[k]), float64(longest[k]))
			}
		}
	}
}

func (d *memberDesign[T, S]) MeasureMisfits(estimates []RidgeEstimate, wanted []T) {
	n := d.given.a.Cols
	scratch := NewScratch[float64](n + d.rest.Cols)
	defer scratch.Release()
	lengths, above := scratch.Data[:n], scratch.Data[n:]
	for k := range estimates {
		if wanted[k] == 0 {
			continue
		}
		d.fillRest(k)
		SquaresInColumns(nil, above, d.rest)
		a, x := d.a.member(k), d.solutionOf(k)
		if a.ColStride == 1 {
			SquaresInColumns(nil, lengths, a)
		}
		for j := 0; j < n && a.ColStride != 1; j++ {
			lengths[j] = SumOfSquares(a.column(j))
		}
		longest := slices.Max(lengths)
		for target, residual := range above {
			below, entries := 0.0, x.Data[target*x.ColStride:]
			for j, length := range lengths {
				below += length * square(float64(entries[j*x.RowStride]))
			}
			estimates[k].addMisfit(residual, below, longest)
		}
	}
}
