package kernels

import "math"

// MostTriangleNorms is the order beyond which products that a team shares are quicker than [TriangleNorms].
const MostTriangleNorms = 2048

// powerRounds is the length of a power iteration.
const powerRounds = 3

// firstIterate starts the power iterations. Its entries are unrelated, and none is small.
var firstIterate = func() (x [1024]float64) {
	for i := range x {
		u := Stream{Role: 1 << 31}.Uniforms(0, uint32(i))
		x[i] = math.Copysign(0.25+u[0], u[1]-0.5)
	}
	return x
}()

// TriangleNorms estimates |R|₂ and |R⁻¹|₂ from below for an upper triangular R, by power iteration, and by
// that many rounds of inverse iteration. It clears some entries below the diagonal.
func TriangleNorms[T Float](team *Team, r Matrix[T], rounds int) [2]float64 {
	rows, part := r, Upper // R or Rᵀ, which have the same norm
	if r.ColStride != 1 {
		rows, part = r.T(), Lower
	}
	clearCorners(rows, part)
	if team = team.forWork(r.Rows * r.Rows); team.Size() == 1 {
		return [2]float64{triangleNorm(rows, part), inverseNorm(r, rounds)}
	}
	return triangleNormsSideBySide(team, r, rows, part, rounds)
}

func triangleNormsSideBySide[T Float](team *Team, r, rows Matrix[T], part Triangle, rounds int) (norms [2]float64) {
	tasks := [...]func(){
		func() { norms[1] = inverseNorm(r, rounds) },
		func() { norms[0] = triangleNorm(rows, part) },
	}
	team.For(len(tasks), func(i int) { tasks[i]() })
	return norms
}

// triangleNorm is the power iteration, for a row-major triangle whose corners are clear.
func triangleNorm[T Float](a Matrix[T], part Triangle) (norm float64) {
	scratch := NewScratch[T](2 * a.Rows)
	defer scratch.Release()
	x, spare := scratch.Data[:a.Rows], scratch.Data[a.Rows:]
	startIteration(x)
	for range powerRounds {
		halfway := triangleGramProduct(a, part, x, spare)
		x, spare = spare, x
		norm = normalizeVector(x) / halfway
	}
	return norm
}

// inverseNorm is the inverse iteration.
func inverseNorm[T Float](r Matrix[T], rounds int) (norm float64) {
	scratch := NewScratch[T](r.Rows)
	defer scratch.Release()
	x := scratch.Data
	startIteration(x)
	for range rounds {
		solveVector(Lower, false, r.T(), x)
		normalizeVector(x)
		solveVector(Upper, false, r, x)
		norm = normalizeVector(x)
	}
	return norm
}

// startIteration gives each repeat of firstIterate its own size. Otherwise x would be blind to
// two equal columns that lie a period apart, as the channels of a grey image do.
func startIteration[T Float](x []T) {
	for lo := 0; lo < len(x); lo += len(firstIterate) {
		_, excess := math.Modf(float64(lo/len(firstIterate)) * math.Phi)
		for i, entry := range firstIterate[:min(len(firstIterate), len(x)-lo)] {
			x[lo+i] = T((1 + excess) * entry)
		}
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
