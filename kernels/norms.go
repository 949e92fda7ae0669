package kernels

import "math"

// MostTriangleNorms is the order beyond which products that a team shares are quicker than [TriangleNorms].
const MostTriangleNorms = 1024

// powerRounds is the length of a power iteration.
const powerRounds = 3

// firstIterate starts the power iterations. Its entries are unrelated, and none is small.
var firstIterate = func() (x [MostTriangleNorms]float64) {
	for i := range x {
		u := Stream{Role: 1 << 31}.Uniforms(0, uint32(i))
		x[i] = math.Copysign(0.25+u[0], u[1]-0.5)
	}
	return x
}()

// TriangleNorms estimates |R|₂ and |R⁻¹|₂ from below for an upper triangular R, by power iteration, and by
// that many rounds of inverse iteration. It clears some entries below the diagonal.
func TriangleNorms[T Float](r Matrix[T], rounds int) [2]float64 {
	n := r.Rows
	scratch := NewScratch[T](2 * n)
	defer scratch.Release()
	x, spare := scratch.Data[:n], scratch.Data[n:]

	rows, part := r, Upper // R or Rᵀ, which have the same norm
	if r.ColStride != 1 {
		rows, part = r.T(), Lower
	}
	clearCorners(rows, part)
	var largest, inverted float64
	startIteration(x)
	for range powerRounds {
		halfway := triangleGramProduct(rows, part, x, spare)
		x, spare = spare, x
		largest = normalizeVector(x) / halfway
	}
	startIteration(x)
	for range rounds {
		solveVector(Lower, false, r.T(), x)
		normalizeVector(x)
		solveVector(Upper, false, r, x)
		inverted = normalizeVector(x)
	}
	return [2]float64{largest, inverted}
}

func startIteration[T Float](x []T) {
	for i := range x {
		x[i] = T(firstIterate[i%len(firstIterate)])
	}
}

// normalizeVector divides x by its norm, and returns that.
func normalizeVector[T Float](x []T) float64 {
	norm := math.Sqrt(SumOfSquares(x))
	microFor[T]().scale(T(1/norm), x)
	return norm
}

// clearCorners clears what lies outside the part in the diagonal's blocks of vectorBlock.
func clearCorners[T Float](a Matrix[T], part Triangle) {
	for i := range a.Rows {
		first := i / vectorBlock * vectorBlock
		lo, hi := first, i
		if part == Lower {
			lo, hi = i+1, min(first+vectorBlock, a.Rows)
		}
		for j := lo; j < hi; j++ {
			*a.At(i, j) = 0
		}
	}
}

// triangleGramProduct sets y = AᵀA·x in one reading of a row-major triangle whose corners are clear, and returns |A·x|.
func triangleGramProduct[T Float](a Matrix[T], part Triangle, x, y []T) float64 {
	micro, n := microFor[T](), a.Rows
	clear(y)
	scratch := NewScratch[T](n)
	defer scratch.Release()
	image := scratch.Data
	clear(image)
	for i := 0; i < n; i += vectorBlock {
		count := min(vectorBlock, n-i)
		first, last := 0, i+count
		if part == Upper {
			first, last = i, n
		}
		micro.dots(count, last-first, a.At(i, first), a.RowStride, &x[first], 1, &image[i])
		micro.axpys(count, last-first, a.At(i, first), a.RowStride, &image[i], 1, &y[first])
	}
	return math.Sqrt(SumOfSquares(image))
}
