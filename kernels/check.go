package kernels

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// check runs every micro-kernel of the set beside its portable twin, on one small
// input. It takes well under a millisecond, so it runs before any set is used.
func (set *instructionSet) check() error { return errors.Join(set.f64.check(), set.f32.check()) }

// A probe calls one micro-kernel on memory that is both its input and its output.
type probe[T Float] struct {
	name string
	call func(k *microKernels[T], x []T)
}

const probeSize = 1536

func (k *microKernels[T]) check() error {
	reference := portableKernels[T]()
	input := make([]T, probeSize)
	for i := range input {
		input[i] = T(i*i%23-11)/32 + 1.0/64
	}
	got, want := slices.Clone(input), slices.Clone(input)
	probes := slices.Concat(tileProbes[T](k.tileLines), crossProbes[T](k.tileLines), runProbes[T](k.tileLines),
		packProbes[T](k.panelCols()), dotProbes[T](k.dotCols), rowProbes[T](), blockProbes[T](),
		laneProbes[T](k.lanes.width), secularProbes[T](), shiftedProbes[T]())
	for _, p := range probes {
		copy(got, input)
		copy(want, input)
		p.call(k, got)
		p.call(&reference, want)
		for i := range got {
			if got[i] != want[i] && !(math.Abs(float64(got[i]-want[i])) <= 1024*machineEpsilon[T]()) {
				return fmt.Errorf("%s in %T gives %v at %d, not %v", p.name, got[i], got[i], i, want[i])
			}
		}
	}
	return nil
}

func tileProbes[T Float](mostLines int) (probes []probe[T]) {
	const depth, stride = 5, 67
	for lines := 1; lines <= mostLines; lines++ {
		probes = append(probes, probe[T]{"tile", func(k *microKernels[T], x []T) {
			step := min(lines, k.tileLines)
			for line := 0; line < lines; line += step {
				b, c := x[100+line*tileCols[T]():], x[500+line*tileCols[T]():]
				k.tile[step-1](tileRows, depth, &x[0], depth, 1, &b[0], stride, &c[0], stride, 2, -1, &x[0])
				k.tile[step-1](2, depth, &x[0], 1, 3, &b[0], stride, &c[500], stride, 2, 0, &x[0])
			}
		}})
	}
	return append(probes, probe[T]{"substitute", func(k *microKernels[T], x []T) {
		k.substitute(tileRows, &x[0], &x[100], stride, 2)
		k.substitute(2, &x[0], &x[600], stride, 1)
	}}, probe[T]{"shortRows", func(k *microKernels[T], x []T) {
		k.shortRows(5, 19, depth, &x[0], depth, 1, &x[100], stride, &x[500], stride, 2, -1)
		k.shortRows(5, 3, depth, &x[0], 1, 7, &x[100], stride, &x[1000], 3, 2, 0)
	}})
}

func crossProbes[T Float](mostLines int) (probes []probe[T]) {
	const depth, stride = 3, 67
	for lines := 1; lines <= mostLines; lines++ {
		probes = append(probes, probe[T]{"crossTile", func(k *microKernels[T], x []T) {
			step := min(lines, k.tileLines)
			for _, tiles := range k.crossTile {
				for line := 0; line < lines; line += step {
					a, c := x[100+line*tileCols[T]():], x[500+line*tileCols[T]():]
					tiles[step-1](depth, &x[0], 7, &a[0], stride, &c[0], stride, nil, 0, nil, 0)
				}
			}
		}}, probe[T]{"crossStack", func(k *microKernels[T], x []T) {
			step := min(lines, k.tileLines)
			for line := 0; line < lines; line += step {
				a, c := x[100+line*tileCols[T]():], x[500+line*tileCols[T]():]
				k.crossStack[step-1](2, depth, &x[0], 13, &a[0], stride, &c[0], stride)
			}
		}})
	}
	return probes
}

func runProbes[T Float](mostLines int) (probes []probe[T]) {
	const tiles, depth, stride = 2, 3, 131
	for lines := 1; lines <= mostLines; lines++ {
		probes = append(probes, probe[T]{"run", func(k *microKernels[T], x []T) {
			width := lines * tileCols[T]()
			count, widest := tiles*lines/min(lines, k.tileLines), min(lines, k.tileLines)-1
			panel := tiles * width / count
			k.run[widest](count, tileRows, depth, &x[0], depth, 1, &x[100], stride, panel, &x[500], stride, 0)
			if sizeOf[T]() == 8 {
				var singles [2 * stride]float32
				k.roundingRun[widest](count, 2, depth, &x[0], 1, 2, &x[100], stride, panel, &singles[0], stride, 0)
				copyStrided(len(singles), x[100:], 1, singles[:], 1)
			}
		}})
	}
	return probes
}

func packProbes[T Float](width int) []probe[T] {
	const panels, rows, stride, panelStride = 2, 3, 131, 200
	return []probe[T]{
		{"packNarrow", func(k *microKernels[T], x []T) { k.packNarrow(panels, rows, &x[0], stride, &x[500], panelStride) }},
		{"packWide", func(k *microKernels[T], x []T) {
			pack := k.packWide
			if k.panelCols() != width {
				pack = packPortable[T](width)
			}
			pack(panels, rows, &x[0], stride, &x[500], panelStride)
		}},
	}
}

func dotProbes[T Float](mostCols int) (probes []probe[T]) {
	const rows, depth, stride = 5, 19, 23
	for cols := 1; cols <= mostCols; cols++ {
		probes = append(probes, probe[T]{"dotTile", func(k *microKernels[T], x []T) {
			step := min(cols, k.dotCols)
			for j := 0; j < cols; j += step {
				k.thin.dots[step-1](rows, depth, &x[0], stride, &x[200+j*stride], stride, 2, &x[500+2*j], stride, 2)
				if sizeOf[T]() == 8 {
					k.widening.dots[step-1](rows, depth, &singlesOf(x)[0], stride, &x[200+j*stride], stride, 2, &x[700+2*j], stride, 2)
				}
			}
		}})
	}
	return probes
}

// singlesOf returns the start of a probe's memory in float32.
func singlesOf[T Float](x []T) []float32 {
	singles := make([]float32, 500)
	copyStrided(len(singles), singles, 1, x, 1)
	return singles
}

func blockProbes[T Float]() []probe[T] {
	const rows, n, stride = 5, 83, 90
	return []probe[T]{
		{"block.copy", func(k *microKernels[T], x []T) { k.block.copy(rows, n, &x[0], stride, &x[500], n) }},
		{"block.swap", func(k *microKernels[T], x []T) { k.block.swap(rows, n, &x[0], stride, &x[500], n) }},
		{"block.scale", func(k *microKernels[T], x []T) { k.block.scale(rows, n, &x[0], stride, &x[500], n, 2) }},
		{"block.combine", func(k *microKernels[T], x []T) {
			k.block.combine(rows, n, &x[0], stride, &x[500], n, 2, 3)
		}},
		{"block.multiply", func(k *microKernels[T], x []T) {
			k.block.multiply(rows, n, &x[0], stride, &x[500], n, &x[7], 0)
		}},
		{"block.divide", func(k *microKernels[T], x []T) {
			k.block.divide(rows, n, &x[0], stride, &x[500], n, &x[7], 0)
		}},
		{"block.shiftAndWeigh", func(k *microKernels[T], x []T) {
			k.block.shiftAndWeigh(rows, n, &x[0], stride, &x[500], n, &x[7], &x[11])
		}},
		{"block.keepLarger", func(k *microKernels[T], x []T) { k.block.keepLarger(rows, n, &x[0], stride, &x[500]) }},
		{"block.addSquares", func(k *microKernels[T], x []T) { k.block.addSquares(rows, n, &x[0], stride, &x[500]) }},
		{"block.narrow and widen", func(k *microKernels[T], x []T) {
			var singles [2 * conversionGroup]float32
			k.block.narrow(len(singles), &x[0], &singles[0])
			singles[3]++
			k.block.widen(len(singles), &singles[0], &x[500])
		}},
	}
}

func rowProbes[T Float]() []probe[T] {
	const rows, n, stride = 5, 83, 90
	return []probe[T]{
		{"dot", func(k *microKernels[T], x []T) { x[0] = k.dot(x[:n], x[100:]) }},
		{"axpy", func(k *microKernels[T], x []T) { k.axpy(2, x[:n], x[100:]) }},
		{"scale", func(k *microKernels[T], x []T) { k.scale(2, x[:n]) }},
		{"dotsAndAxpys", func(k *microKernels[T], x []T) {
			k.dotsAndAxpys(rows, n, &x[0], stride, &x[500], 2, &x[600], &x[700], &x[600])
		}},
		{"dots", func(k *microKernels[T], x []T) { k.dots(rows, n, &x[0], stride, &x[500], 2, &x[600]) }},
		{"axpys", func(k *microKernels[T], x []T) { k.axpys(rows, n, &x[0], stride, &x[500], 2, &x[600]) }},
		{"axpyTile", func(k *microKernels[T], x []T) {
			for last := range mostAxpyRows {
				k.thin.axpys[last](rows, n, &x[0], stride, &x[500], 7, 2, &x[600], stride)
				if sizeOf[T]() == 8 {
					k.widening.axpys[last](rows, n, &singlesOf(x)[0], stride, &x[500], 7, 2, &x[1000], stride)
				}
			}
		}},
		{"ger", func(k *microKernels[T], x []T) { k.ger(rows, n, &x[0], stride, &x[500], 2, &x[600]) }},
		{"rotate", func(k *microKernels[T], x []T) { k.rotate(3, &x[0], &x[100]) }},
		{"rotateColumns", func(k *microKernels[T], x []T) { k.rotateColumns(n, 3, &x[100], stride, &x[0]) }},
		{"transpose", func(k *microKernels[T], x []T) { k.transposeBlock(23, 13, &x[0], 17, &x[500], 29) }},
	}
}

func secularProbes[T Float]() []probe[T] {
	const n = 19
	poles, weights := []T{-2, 2, 3}, []T{0.25, 0.5, 1}
	return []probe[T]{
		{"secular.sums", func(k *microKernels[T], x []T) {
			x[2*rootsAtOnce] = poles[1] // as an edge
			k.secular.sums(3, &poles[0], &weights[0], 2*mostVectorLanes, &x[0])
		}},
		{"secular.quotients", func(k *microKernels[T], x []T) { k.secular.quotients(x[100:], x[:n], x[50:], 2, 0.5) }},
		{"secular.sturm", func(k *microKernels[T], x []T) {
			rows := []T{2, 0.25, 0, 0.125, -2, 0, 0.5, 0.125, 0, 0, 0.25, 1} // the last pivot is raised
			k.secular.sturm(3, &rows[0], 2*mostVectorLanes, mostVectorLanes, &x[0])
		}},
		{"secular.products", func(k *microKernels[T], x []T) {
			x[n-1] = poles[1]
			k.secular.products(x[100:], x[:n], 3, &poles[0], &x[30], &x[60])
		}},
	}
}

func shiftedProbes[T Float]() []probe[T] {
	const n, cols, stride = 3, 11, 13
	return []probe[T]{
		{"shifted.factor", func(k *microKernels[T], x []T) {
			k.shifted.factor(n, cols, &x[0], &x[10], &x[20], &slices.Repeat([]T{2}, cols)[0], &x[100], &x[200], stride)
		}},
		{"shifted.sweep", func(k *microKernels[T], x []T) { k.shifted.sweep(n, cols, &x[50], -stride, &x[100], stride) }},
		{"shifted.divisors", func(k *microKernels[T], x []T) {
			omegas, base := [shiftsAtOnce]T{1, 2, 3, 4}, slices.Repeat([]T{2}, cols)
			k.shifted.divisors(n, cols, &x[0], stride, &x[50], &x[100], 5, &omegas[0], &base[0], &x[200], stride, &x[300])
		}},
		{"shifted.score", func(k *microKernels[T], x []T) {
			k.shifted.score(5, cols, &x[0], stride, &x[100], &x[200], &x[300], &x[400])
		}},
	}
}

// laneProbes cover the given lanes, in as many calls as a kernel's width needs.
func laneProbes[T Float](lanes int) []probe[T] {
	const rows, cols, w = 5, 3, mostVectorLanes
	onLanes := func(name string, call func(k *laneKernels[T], x []T)) probe[T] {
		return probe[T]{"lanes." + name, func(k *microKernels[T], x []T) {
			for lane := 0; lane < lanes; lane += k.lanes.width {
				call(&k.lanes, x[lane:])
			}
			call(&k.oneLane, x[45*w:])
		}}
	}
	onAllLanes := func(name string, call func(k *laneKernels[T], lanes int, x []T)) probe[T] {
		return probe[T]{"lanes." + name, func(k *microKernels[T], x []T) {
			call(&k.lanes, w, x)
			call(&k.oneLane, 1, x[45*w:])
		}}
	}
	return []probe[T]{
		onAllLanes("gemv", func(k *laneKernels[T], lanes int, x []T) {
			k.gemv(lanes, rows, cols, &x[0], w, rows*w, &x[30*w], w, 2, &x[40*w], w)
		}),
		onAllLanes("ger", func(k *laneKernels[T], lanes int, x []T) {
			k.ger(lanes, rows, cols, &x[0], w, rows*w, &x[30*w], w, 2, &x[40*w], w)
		}),
		onAllLanes("multiply", func(k *laneKernels[T], lanes int, x []T) { k.multiply(lanes, rows, &x[0], w, &x[30*w], 2*w) }),
		onAllLanes("normalize", func(k *laneKernels[T], lanes int, x []T) { k.normalize(lanes, rows, &x[0], 2*w, &x[30*w]) }),
		onAllLanes("substitute", func(k *laneKernels[T], lanes int, x []T) {
			k.substitute(lanes, rows, &x[0], w, rows*w, &x[30*w], w)
		}),
		onAllLanes("pivot", func(k *laneKernels[T], lanes int, x []T) {
			k.pivot(lanes, rows, &x[0], w, &x[10*w], 2*w, &x[30*w], &x[31*w])
		}),
		onAllLanes("inverseRoot", func(k *laneKernels[T], lanes int, x []T) { k.inverseRoot(lanes, &x[0]) }),
		onAllLanes("reflector", func(k *laneKernels[T], lanes int, x []T) {
			for lane := range lanes {
				x[w+lane] = max(x[w+lane], 0)
			}
			k.reflector(lanes, &x[0], &x[w], &x[2*w], &x[3*w], &x[4*w])
		}),
		onLanes("rotate", func(k *laneKernels[T], x []T) { k.rotate(rows, cols, &x[0], w, rows*w, &x[30*w], w) }),
		onLanes("slopes", func(k *laneKernels[T], x []T) {
			for lane := range k.width { // far from any pole
				x[30*w+lane], x[31*w+lane] = -8, -16
			}
			k.slopes(rows, &x[0], &x[10*w], &x[30*w], w)
		}),
		onLanes("plan", func(k *laneKernels[T], x []T) {
			k.plan(rows, rows-1, &x[(rows-1)*w], &x[(rows+9)*w], &x[20*w], &x[30*w], w, -w)
		}),
		onLanes("chase", func(k *laneKernels[T], x []T) {
			d, e, start := x[:10*w], x[10*w:], x[20*w:]
			for lane := range k.width {
				e[w+lane], start[lane] = 0, 1
			}
			k.chase(cols, 0, &d[0], &e[0], &start[0], &x[21*w], &x[30*w], w)
		}),
	}
}
