package conformance

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

var entryShapes = []shape{
	{1, 1, 1, 0}, {1, 1, 37, 0}, {2, 37, 1, 0}, {3, 5, 7, 0}, {70, 4, 3, 0}, {2, 33, 65, 0}, {1, 301, 270, 0},
}

func blank(s shape) dense { return constant(s.batch, s.rows, s.cols, math.NaN()) }

// broadcasts returns s and the shapes that stretch to it.
func broadcasts(s shape) []shape {
	return []shape{s, {1, s.rows, s.cols, 0}, {s.batch, 1, s.cols, 0}, {s.batch, s.rows, 1, 0}, {1, 1, 1, 0}}
}

func checkTransfer(c *checker) {
	c.each(entryShapes, func(s shape, l layout) {
		m := c.normal(s.batch, s.rows, s.cols)
		byColumns := func(data []float64) backend.Host {
			return backend.HostOf(data, s.batch, s.rows, s.cols).Strided(s.rows*s.cols, 1, s.rows)
		}
		dst := c.output(blank(s), l)
		c.Upload(dst, byColumns(m.t().data))
		c.near("Upload from column-major", c.read(dst), m, 0)
		back := blank(s).t()
		c.Download(byColumns(back.data), dst)
		c.near("Download to column-major", back.t(), m, 0)
		c.near("Borrow", c.read(c.Borrow(byColumns(m.t().data))), m, 0)

		singles := make([]float32, len(m.data))
		c.Download(backend.HostOf(singles, s.batch, s.rows, s.cols), dst)
		c.Upload(dst, backend.HostOf(singles, s.batch, s.rows, s.cols))
		c.near("a round trip through float32", c.read(dst), m.apply(toSingle), 0)
	})
}

func toSingle(v float64) float64 { return float64(float32(v)) }

func checkCopy(c *checker) {
	c.each(entryShapes, func(s shape, l layout) {
		for i, from := range broadcasts(s) {
			m := c.normal(from.batch, from.rows, from.cols)
			dst := c.output(blank(s), l)
			src := c.input(m, l.plus(i+1))
			c.Copy(dst, src)
			c.near(fmt.Sprint("Copy from ", src), c.read(dst), blank(s).like(m.at), 0)
			c.near("Clone to float32", c.read(c.Clone(backend.Float32, src)), m.apply(toSingle), 0)
			c.near("Clone to float64", c.read(c.Clone(backend.Float64, src)), m, 0)
		}
	})
}

func checkCopyMembers(c *checker) {
	c.each([]shape{{5, 1, 1, 0}, {5, 4, 3, 0}, {5, 33, 65, 0}}, func(s shape, l layout) {
		for _, from := range []layout{l, l.next()} {
			m, before := c.normal(s.batch, s.rows, s.cols), c.normal(s.batch, s.rows, s.cols)
			dst := c.output(before, l)
			c.CopyMembers(dst, c.input(m, from), [][2]int{{3, 0}, {0, 4}, {1, 4}})
			sources := map[int]int{3: 0, 0: 4, 1: 4}
			want := before.like(func(k, i, j int) float64 {
				if source, copied := sources[k]; copied {
					return m.at(source, i, j)
				}
				return before.at(k, i, j)
			})
			c.near("CopyMembers", c.read(dst), want, 0)
		}
	})
}

func checkFill(c *checker) {
	c.each(entryShapes, func(s shape, l layout) {
		m := c.normal(s.batch, s.rows, s.cols)
		a := c.output(m, l)
		c.ZeroAboveDiagonal(a)
		c.Fill(a.Diagonal(), 3)
		want := m.where(aboveDiagonal, 0).where(onDiagonal, 3)
		c.near("ZeroAboveDiagonal, and Fill of the diagonal", c.read(a), want, 0)
		for _, value := range []float64{-2.5, 0} {
			c.Fill(a, value)
			c.near("Fill", c.read(a), constant(s.batch, s.rows, s.cols, value), 0)
		}
		square := c.normal(s.batch, s.cols, s.cols).where(aboveDiagonal, math.NaN())
		a = c.output(square, l)
		c.MirrorLower(a)
		c.near("MirrorLower", c.read(a), square.mirrored(), 0)
	})
}

func checkMap(c *checker) {
	type matrix = backend.Matrix
	operations := []struct {
		name string
		run  func(dst, a, b matrix)
		want func(a, b float64) float64
	}{
		{
			"Affine",
			func(dst, a, _ matrix) { c.Affine(dst, -1.5, a, 2) },
			func(a, _ float64) float64 { return 2 - 1.5*a },
		},
		{
			"Add",
			func(dst, a, b matrix) { c.Add(dst, 0.3, a, -2, b) },
			func(a, b float64) float64 { return 0.3*a - 2*b },
		},
		{
			"Multiply",
			func(dst, a, b matrix) { c.Multiply(dst, a, b) },
			func(a, b float64) float64 { return a * b },
		},
		{
			"Divide",
			func(dst, a, b matrix) { c.Divide(dst, a, b) },
			func(a, b float64) float64 { return a / b },
		},
		{
			"FlipSign",
			func(dst, a, b matrix) { c.FlipSign(dst, a, b) },
			func(a, b float64) float64 { return a * math.Copysign(1, b) },
		},
		{
			"Sine",
			func(dst, a, b matrix) { c.Sine(dst, 2, a, b) },
			func(a, b float64) float64 { return 2 * math.Sin(a+b) },
		},
		{
			"Erf",
			func(dst, a, _ matrix) { c.Erf(dst, 2, a) },
			func(a, _ float64) float64 { return 2 * math.Erf(a) },
		},
		{
			"Max",
			func(dst, a, b matrix) { c.Max(dst, a, b) },
			math.Max,
		},
	}
	c.each(entryShapes, func(s shape, l layout) {
		x := c.normal(s.batch, s.rows, s.cols)
		a := c.input(x, l.next())
		dst := c.output(blank(s), l)
		shapes := broadcasts(s)
		for i, operation := range operations {
			from := shapes[(i+int(l))%len(shapes)]
			y := c.round(c.normal(from.batch, from.rows, from.cols).apply(awayFromZero))
			b := c.input(y, l)
			want := x.like(func(k, i, j int) float64 { return operation.want(x.at(k, i, j), y.at(k, i, j)) })
			tolerance := 4 * c.precision.Epsilon() * max(1, math.Abs(largest(want.data)))
			operation.run(dst, a, b)
			c.near(fmt.Sprint(operation.name, " with ", b), c.read(dst), want, tolerance)
			c.Copy(dst, a)
			operation.run(dst, dst, b)
			c.near(fmt.Sprint(operation.name, " in place with ", b), c.read(dst), want, tolerance)
		}
	})
}

// awayFromZero makes a safe divisor.
func awayFromZero(v float64) float64 { return v + math.Copysign(0.5, v) }

// checkFunctions takes each function of one entry inside its domain, outside it, and at NaN.
func checkFunctions(c *checker) {
	type matrix = backend.Matrix
	functions := []struct {
		name string
		run  func(dst, a matrix)
		want func(a float64) float64
	}{
		{
			"Clamp",
			func(dst, a matrix) { c.Clamp(dst, a, -1, 0.5) },
			func(a float64) float64 { return min(max(a, -1), 0.5) },
		},
		{
			"ReLU",
			func(dst, a matrix) { c.Clamp(dst, a, 0, math.Inf(1)) },
			func(a float64) float64 { return max(a, 0) },
		},
		{
			"Max",
			func(dst, a matrix) { c.Max(dst, a, a) },
			func(a float64) float64 { return a },
		},
		{
			"Exp",
			func(dst, a matrix) { c.Exp(dst, 2, a) },
			func(a float64) float64 { return 2 * math.Exp(a) },
		},
		{
			"Sqrt",
			func(dst, a matrix) { c.Sqrt(dst, 2, a) },
			func(a float64) float64 { return 2 * math.Sqrt(a) },
		},
		{
			"Tanh",
			func(dst, a matrix) { c.Tanh(dst, 2, a) },
			func(a float64) float64 { return 2 * math.Tanh(a) },
		},
		{
			"Cos",
			func(dst, a matrix) { c.Cos(dst, 2, a) },
			func(a float64) float64 { return 2 * math.Cos(a) },
		},
		{
			"Acos",
			func(dst, a matrix) { c.Acos(dst, 2, a) },
			func(a float64) float64 { return 2 * arcCosine(a) },
		},
	}
	c.each(entryShapes, func(s shape, l layout) {
		x := c.normal(s.batch, s.rows, s.cols).where(only(0, 0, 1), math.NaN())
		a := c.input(x, l.next())
		dst := c.output(blank(s), l)
		for _, function := range functions {
			want := x.apply(function.want)
			size := 1.0 // not the built-in max, which would keep a NaN
			for _, v := range want.data {
				if math.Abs(v) > size {
					size = math.Abs(v)
				}
			}
			tolerance := 4 * c.precision.Epsilon() * size
			function.run(dst, a)
			c.near(function.name, c.read(dst), want, tolerance)
			c.Copy(dst, a)
			function.run(dst, dst)
			c.near(function.name+" in place", c.read(dst), want, tolerance)
		}
	})
}

// arcCosine keeps the digits that math.Acos loses near ±1.
func arcCosine(a float64) float64 { return math.Atan2(math.Sqrt((1-a)*(1+a)), a) }

func checkReduce(c *checker) {
	sumOf := func(term func(float64) float64) func([]float64) float64 {
		return func(x []float64) (sum float64) {
			for _, v := range x {
				sum += term(v)
			}
			return sum
		}
	}
	reductions := []struct {
		name string
		op   backend.Reduction
		want func([]float64) float64
	}{
		{"Sum", backend.Sum, sumOf(func(v float64) float64 { return v })},
		{"SumSquares", backend.SumSquares, sumOf(func(v float64) float64 { return v * v })},
		{"Largest", backend.Largest, largest},
	}
	c.each(append([]shape{{2, 2, 2500, 0}}, entryShapes...), func(s shape, l layout) {
		plain := c.normal(s.batch, s.rows, s.cols)
		ties := plain.apply(func(v float64) float64 { return max(-1, min(v, 1)) })
		spoilt := plain.where(only(0, 0, s.cols/2), math.NaN())
		for _, m := range []dense{plain, ties, spoilt} {
			a := c.input(m, l)
			for _, r := range reductions {
				const perTerm = 1e-13 // sums are in float64 whatever the precision
				ofRows := build(s.batch, s.rows, 1, func(k, i, _ int) float64 { return r.want(m.row(k, i)) })
				c.near(r.name+" of rows", c.read(c.ReduceRows(r.op, a)), ofRows, perTerm*float64(s.cols))
				ofMembers := build(s.batch, 1, 1, func(k, _, _ int) float64 { return r.want(m.member(k)) })
				c.near(r.name, dense{s.batch, 1, 1, c.Reduce(r.op, a)}, ofMembers, perTerm*float64(s.rows*s.cols))
			}
		}
	})
}
