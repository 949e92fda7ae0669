package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// hostCosts is a rough model of a CPU's ways to k leading triplets of an m×n T, or eigenvectors of G = TᵀT.
// Costs are multiply-adds at the speed of a large product.
type hostCosts struct {
	m, n, k    int
	entryBytes int
	// byColumns says that T is column-major, so that a band of it cannot be used twice while it is in cache.
	byColumns bool
}

// A CPU's last cache holds about so many entries in float64.
const cachedEntries, cachedBytes = 1 << 22, 8 << 22

func hostCostsOf(a backend.Matrix, k int) hostCosts {
	return hostCosts{
		m: max(a.Rows(), a.Cols()), n: min(a.Rows(), a.Cols()), k: k, entryBytes: a.Precision().Size(),
		byColumns: (a.Rows() <= a.Cols()) != a.ColumnMajor(),
	}
}

// gram returns the cost of forming G, whose tiles overhang its triangle.
func (c hostCosts) gram() float64 { return 0.55 * float64(c.m) * square(float64(c.n)) }

// dense returns the cost of the leading eigenvectors of a matrix of the given order, with no iteration.
func (c hostCosts) dense(order int) float64 {
	return denseCost(order) + float64(order*c.k)*(1.6*float64(order)+1800)
}

// squaring returns that of forming G and taking the better way from there, if an iteration would need so many vectors.
func (c hostCosts) squaring(size int) float64 {
	return c.gram() + min(c.dense(c.n), c.onGram().cost(0, size))
}

// goesAcross reports whether an iteration on Tᵀ saves more, by reading it once a step, than its longer basis costs.
func (c hostCosts) goesAcross() bool {
	longestAspect := 16.0
	if c.m*c.n*c.entryBytes <= cachedBytes { // so that the second reading is quick
		longestAspect = 1.25
	}
	return c.byColumns && float64(c.m) <= longestAspect*float64(c.n)
}

func (c hostCosts) onData() krylovWay {
	way := c.newWay(c.m * c.n)
	switch {
	case c.goesAcross():
		way.length = c.m
	case c.byColumns:
		way.entries *= 1.15
	}
	way.entries += float64(c.m * (4 + way.width)) // for the block of left vectors
	return way
}

func (c hostCosts) onGram() krylovWay { return c.newWay(c.n * c.n * 5 / 9) }

// newWay returns that for steps which read so many entries. Three columns keep the arithmetic
// as busy as the cache, and six as memory. Narrow blocks need fewer vectors in all.
func (c hostCosts) newWay(entries int) krylovWay {
	const narrowWidth, fewestForWide = 3, 8
	way := krylovWay{costs: c, entries: float64(entries), length: c.n, width: narrowWidth}
	way.cached = entries*c.entryBytes <= cachedBytes
	if !way.cached && c.k >= fewestForWide {
		way.width = usualWidth
	}
	return way
}

// A krylovWay is an iteration on T or on G.
type krylovWay struct {
	costs   hostCosts
	entries float64 // that a step reads
	cached  bool
	length  int // of a vector in the basis
	width   int // of a block
}

// steps returns the cost of growing the basis from one size to another.
func (w krylovWay) steps(from, to int) float64 {
	const memoryCost, columnOverhead = 8, 8e4
	width := float64(w.width)
	perEntry := 1.2 + 2.7*width
	basis := float64(w.length) * float64(from+to) / 2
	step := (w.entries+basis)*perEntry + columnOverhead*width
	if !w.cached {
		step += w.entries * memoryCost
	}
	return step * float64(to-from) / width
}

// cost includes the vectors that come from the basis. It is infinite if that would outgrow the space.
func (w krylovWay) cost(from, to int) float64 {
	if to+2*w.width > w.costs.n {
		return math.Inf(1)
	}
	projected := w.costs.dense(to) * math.Sqrt(8/float64(w.costs.entryBytes)) // which is always in float64
	return w.steps(from, to) + projected + float64(w.length)*float64(to*w.costs.k)
}

// sizeFor returns about the vectors that it takes, if so many eigenvalues lie within a factor of e of the k-th.
func (w krylovWay) sizeFor(crowding int) int {
	return w.costs.k + int(10*math.Sqrt(float64(w.width*max(crowding, 1))))
}

// usualSize is where a power law has converged.
func (w krylovWay) usualSize() int { return w.sizeFor(w.costs.k / 2) }

// isWorthATry reports whether it usually costs less than its rival, or does so on a steep spectrum. Giving up on
// a flat one must lose little. The rival's cost depends on the vectors that an iteration needs.
func (w krylovWay) isWorthATry(rival func(size int) float64) bool {
	const steepCrowding, setup = 6, 3e5
	loss := (setup + w.steps(0, 2*w.width)) / rival(w.costs.n)
	wins := func(size int) bool { return w.cost(0, size) <= rival(size) }
	return loss <= 0.12 && wins(w.usualSize()) || loss <= 0.05 && wins(w.sizeFor(steepCrowding))
}

// beats reports whether going on is likely to cost less than a rival. A very short run shows little, and a long one
// that was expected to end no longer earns trust.
func (w krylovWay) beats(rival float64, f backend.KrylovForecast) bool {
	spent, left := w.steps(0, f.Size), w.cost(f.Size, f.Needed)
	if 4*f.Size < f.Needed { // early forecasts err towards too little
		left *= 1.15
	}
	return spent <= rival/50 || left <= min(rival, 2*rival-spent)
}

// startsOnData reports whether to iterate on T before forming G.
func (c hostCosts) startsOnData() bool { return c.onData().isWorthATry(c.squaring) }

// iteratesOnGram reports whether to iterate on G before factoring it.
func (c hostCosts) iteratesOnGram() bool {
	return c.onGram().isWorthATry(func(int) float64 { return c.dense(c.n) })
}
