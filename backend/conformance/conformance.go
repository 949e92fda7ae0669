// Package conformance checks every primitive of an open backend against plain
// loops on the host. `ridgeless devices --check` runs it.
package conformance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A Result is the verdict on one primitive in one precision.
type Result struct {
	Name string // such as "Gemm/float32"
	Err  error  // nil, or the first difference and the shape that showed it
}

var checks = []struct {
	name string
	run  func(*checker)
}{
	{"Transfer", checkTransfer}, {"Copy", checkCopy}, {"Fill", checkFill}, {"FillNormal", checkFillNormal},
	{"Map", checkMap}, {"Reduce", checkReduce},
	{"Gemm", checkGemm}, {"Syrk", checkSyrk}, {"SolveTriangular", checkSolveTriangular},
	{"Cholesky", checkCholesky}, {"Solve", checkSolve}, {"QR", checkQR}, {"Eigen", checkEigen}, {"SVD", checkSVD},
}

// Run checks b, which takes a few seconds. Nothing else may use b meanwhile, or
// its memory would be taken for a leak.
func Run(ctx context.Context, b *backend.Backend) []Result {
	var results []Result
	for i, check := range checks {
		for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
			c := checker{ctx: ctx, backend: b, precision: precision, random: rand.New(rand.NewPCG(1, uint64(i)))}
			check.run(&c)
			results = append(results, Result{fmt.Sprintf("%s/%v", check.name, precision), c.err})
		}
	}
	return results
}

// A checker runs the cases of one check until one fails. Its scope is the current case's.
type checker struct {
	*backend.Scope
	ctx       context.Context
	backend   *backend.Backend
	precision backend.Precision
	random    *rand.Rand
	audits    []func() // run at the end of the case
	err       error
}

// try runs one case, then looks for stray writes and leaks.
func (c *checker) try(description string, body func()) {
	if c.err != nil {
		return
	}
	before := c.backend.Usage().InUse
	c.Scope, c.audits = c.backend.Scope(c.ctx), nil
	body()
	for _, audit := range c.audits {
		audit()
	}
	err := c.Synchronize()
	c.Close()
	if leaked := c.backend.Usage().InUse - before; err == nil && leaked != 0 {
		err = fmt.Errorf("%d bytes leaked", leaked)
	}
	if err != nil {
		c.err = fmt.Errorf("%s: %w", description, err)
	}
}

// A shape is the size of a case; inner is a third dimension, where there is one.
type shape struct{ batch, rows, cols, inner int }

// each tries body on every shape: in every layout if it is small, else in one.
func (c *checker) each(shapes []shape, body func(s shape, l layout)) {
	for i, s := range shapes {
		for l := range layouts {
			if s.batch*s.rows*s.cols > 10_000 && l != layout(i+int(c.precision))%layouts {
				continue
			}
			description := fmt.Sprintf("%d×(%d×%d), %s", s.batch, s.rows, s.cols, layoutNames[l])
			if s.inner > 0 {
				description += fmt.Sprintf(", other dimension %d", s.inner)
			}
			c.try(description, func() { body(s, l) })
		}
	}
}

func (c *checker) expect(ok bool, format string, arguments ...any) {
	if !ok {
		c.Fail(fmt.Errorf(format, arguments...))
	}
}

// near expects each entry of got within tolerance of want's; NaN matches only NaN.
func (c *checker) near(what string, got, want dense, tolerance float64) {
	for at, w := range want.data {
		if g := got.data[at]; g != w && !(math.Abs(g-w) <= tolerance) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			c.Fail(fmt.Errorf("%s: entry (%d, %d) of member %d is %v, not %v ± %.2g",
				what, at/want.cols%want.rows, at%want.cols, at/want.cols/want.rows, g, w, tolerance))
			return
		}
	}
}

// small expects, member by member, ‖got − want‖ ≤ 30·ε·√n·scale in the Frobenius
// norm, where n is the larger dimension of the problem. Failed members are skipped.
func (c *checker) small(what string, got, want dense, n int, scale func(k int) float64, failed []bool) {
	const limit = 30 // LAPACK's bidiagonal QR iteration drops entries as large as 49ε
	for k := range want.batch {
		if failed != nil && failed[k] {
			continue
		}
		difference := build(1, want.rows, want.cols, func(_, i, j int) float64 { return got.at(k, i, j) - want.at(k, i, j) }).norm(0)
		residual := difference / scale(k) / (c.precision.Epsilon() * math.Sqrt(float64(n)))
		c.expect(difference == 0 || residual <= limit, "%s: the scaled residual of member %d is %.3g, above %d", what, k, residual, limit)
	}
}

// expectFailures expects exactly the listed members to have failed.
func (c *checker) expectFailures(failed []bool, batch int, members ...int) {
	c.expect(len(failed) == batch, "%d failure flags for %d members", len(failed), batch)
	for k, flag := range failed {
		c.expect(flag == slices.Contains(members, k), "member %d has failed = %t", k, flag)
	}
}

// A layout is how an operand lies in memory.
type layout int

const (
	contiguous layout = iota
	padded            // inside a larger batch of NaN
	transposed        // likewise, and column-major
	layouts
)

var layoutNames = [layouts]string{"contiguous", "padded", "transposed"}

func (l layout) next() layout { return (l + 1) % layouts }

func (l layout) rowMajor() layout { return min(l, padded) }

// output puts m on the device, and later expects its surroundings to be untouched.
func (c *checker) output(m dense, l layout) backend.Matrix {
	switch l {
	case contiguous:
		return c.FromValues(c.precision, m.batch, m.rows, m.cols, m.data)
	case transposed:
		return c.output(m.t(), padded).T()
	}
	const top, left = 1, 2
	surround := func(inner dense) dense {
		return build(m.batch+1, m.rows+2, m.cols+3, func(k, i, j int) float64 {
			if k < 1 || i < top || i >= top+m.rows || j < left || j >= left+m.cols {
				return math.NaN()
			}
			return inner.at(k-1, i-top, j-left)
		})
	}
	parent := c.output(surround(m), contiguous)
	c.audits = append(c.audits, func() {
		now := c.read(parent)
		inner := build(m.batch, m.rows, m.cols, func(k, i, j int) float64 { return now.at(k+1, i+top, j+left) })
		c.near("the padding round an operand", now, surround(inner), 0)
	})
	return parent.Members(1, m.batch+1).Block(top, left, m.rows, m.cols)
}

// input is output for an operand that must not change.
func (c *checker) input(m dense, l layout) backend.Matrix {
	view := c.output(m, l)
	c.audits = append(c.audits, func() { c.near("an input afterwards", c.read(view), m, 0) })
	return view
}

func (c *checker) read(m backend.Matrix) dense {
	return dense{m.Batch(), m.Rows(), m.Cols(), c.Values(m)}
}

// round returns m as the precision under test stores it.
func (c *checker) round(m dense) dense {
	if c.precision == backend.Float64 {
		return m
	}
	return m.apply(toSingle)
}

func (c *checker) normal(batch, rows, cols int) dense {
	return c.round(build(batch, rows, cols, func(_, _, _ int) float64 { return c.random.NormFloat64() }))
}

// extreme is a scale whose square overflows.
func (c *checker) extreme() float64 {
	if c.precision == backend.Float32 {
		return 1e30
	}
	return 1e250
}
