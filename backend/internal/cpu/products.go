package cpu

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Gemm implements driver.Driver.
func (d *Device) Gemm(alpha float64, a, b driver.Matrix, beta float64, c driver.Matrix) error {
	if done, err := d.gemmSmall(alpha, a, b, beta, c); done || err != nil {
		return err
	}
	o := operands{dst: c, a: a, b: b, alpha: alpha, beta: beta}
	return d.eachOf(o, a.Cols, gemm[float64], gemm[float32])
}

func gemm[T kernels.Float](team *kernels.Team, o operands, k int) {
	a, b, c := driver.Member[T](o.a, k), driver.Member[T](o.b, k), driver.Member[T](o.dst, k)
	kernels.Gemm(team, T(o.alpha), a, b, T(o.beta), c)
}

// GemmRounded sets the float32 C to A·B, for a float32 A and a float64 B.
func (d *Device) GemmRounded(a, b, c driver.Matrix) error {
	return d.each(c, a.Cols, nil, func(k int) { kernels.GemmRounded(d.team, f32(a, k), f64(b, k), f32(c, k)) })
}

// RoundTrip sets Z = alpha·A·X + B and Y = AᵀZ. Absent operands have no block.
func (d *Device) RoundTrip(alpha float64, a, x, b, z, y driver.Matrix) error {
	ofDoubles := func(k int) { kernels.TakeRoundTrip(d.team, f64(a, k), tripOf[float64](alpha, x, b, z, y, k)) }
	ofSingles := func(k int) { kernels.TakeRoundTrip(d.team, f32(a, k), tripOf[float64](alpha, x, b, z, y, k)) }
	if x.Single || b.Single {
		ofSingles = func(k int) { kernels.TakeRoundTrip(d.team, f32(a, k), tripOf[float32](alpha, x, b, z, y, k)) }
	}
	return d.each(a, 2*max(x.Cols, b.Cols), ofDoubles, ofSingles)
}

func tripOf[T kernels.Float](alpha float64, x, b, z, y driver.Matrix, k int) kernels.RoundTrip[T] {
	member := func(m driver.Matrix) kernels.Matrix[T] { return memberIfAny[T](m, k) }
	return kernels.RoundTrip[T]{Alpha: T(alpha), X: member(x), B: member(b), Z: member(z), Y: member(y)}
}

// memberIfAny returns member k, or an empty matrix if m is absent.
func memberIfAny[T kernels.Float](m driver.Matrix, k int) kernels.Matrix[T] {
	if m.Block == nil {
		return kernels.Matrix[T]{}
	}
	return driver.Member[T](m, k)
}

// NormalEquations sets the lower triangle of gram to AᵀA, and cross to AᵀB.
func (d *Device) NormalEquations(gram, cross, a, b driver.Matrix) error {
	ofSingles := func(k int) { kernels.NormalEquations(d.team, f32(a, k), f32(b, k), f64(gram, k), f64(cross, k)) }
	if gram.Single {
		ofSingles = func(k int) { kernels.NormalEquations(d.team, f32(a, k), f32(b, k), f32(gram, k), f32(cross, k)) }
	}
	ofDoubles := func(k int) { kernels.NormalEquations(d.team, f64(a, k), f64(b, k), f64(gram, k), f64(cross, k)) }
	return d.each(a, a.Cols+b.Cols, ofDoubles, ofSingles)
}

// FramedNormalEquations is NormalEquations for weighted or centred samples. Absent operands have no block.
func (d *Device) FramedNormalEquations(gram, cross, means, a, b, roots driver.Matrix) error {
	frame := func(k int) kernels.Frame { return frameOf(means, roots, k) }
	return d.each(a, a.Cols+b.Cols,
		func(k int) {
			kernels.FramedNormalEquations(d.team, f64(a, k), f64(b, k), frame(k), f64(gram, k), f64(cross, k))
		},
		func(k int) {
			kernels.FramedNormalEquations(d.team, f32(a, k), f32(b, k), frame(k), f64(gram, k), f64(cross, k))
		})
}

// FramedGradient sets gradient to Aᵀ(B − A·X) for such samples, given their means.
func (d *Device) FramedGradient(gradient, x, means, a, b, roots driver.Matrix) error {
	frame := func(k int) kernels.Frame { return frameOf(means, roots, k) }
	return d.each(a, 2*b.Cols,
		func(k int) {
			kernels.FramedGradient(d.team, f64(a, k), f64(b, k), frame(k), f64(x, k), f64(gradient, k))
		},
		func(k int) {
			kernels.FramedGradient(d.team, f32(a, k), f32(b, k), frame(k), f64(x, k), f64(gradient, k))
		})
}

func frameOf(means, roots driver.Matrix, k int) kernels.Frame {
	return kernels.Frame{Roots: memberIfAny[float64](roots, k).Data, Means: memberIfAny[float64](means, k)}
}

// ThinGram sets the lower triangle of the float64 gram to AᵀA, for a float32 A.
func (d *Device) ThinGram(gram, a driver.Matrix) error {
	return d.each(a, a.Cols, nil, func(k int) { kernels.ThinGram(d.team, f32(a, k), f64(gram, k)) })
}

// Syrk implements driver.Driver.
func (d *Device) Syrk(alpha float64, a driver.Matrix, beta float64, c driver.Matrix) error {
	return d.eachOf(operands{dst: c, a: a, alpha: alpha, beta: beta}, a.Cols, syrk[float64], syrk[float32])
}

func syrk[T kernels.Float](team *kernels.Team, o operands, k int) {
	kernels.Syrk(team, kernels.Lower, T(o.alpha), driver.Member[T](o.a, k), T(o.beta), driver.Member[T](o.dst, k))
}

// SolveTriangular implements driver.Driver.
func (d *Device) SolveTriangular(part kernels.Triangle, a, b driver.Matrix) error {
	return d.eachOf(operands{dst: b, a: a, part: part}, a.Cols, solveTriangular[float64], solveTriangular[float32])
}

func solveTriangular[T kernels.Float](team *kernels.Team, o operands, k int) {
	kernels.SolveTriangular(team, o.part, driver.Member[T](o.a, k), driver.Member[T](o.dst, k))
}

// Cholesky implements driver.Driver.
func (d *Device) Cholesky(a driver.Matrix) ([]bool, error) {
	failed := make([]bool, a.Batch)
	err := d.each(a, a.Cols,
		func(k int) { failed[k] = !kernels.Cholesky(d.team, f64(a, k)) },
		func(k int) { failed[k] = !kernels.Cholesky(d.team, f32(a, k)) })
	return failed, err
}

// TriangleNorms estimates the norms of upper triangular members and of their inverses.
func (d *Device) TriangleNorms(r driver.Matrix, rounds int) ([][2]float64, error) {
	norms := make([][2]float64, r.Batch)
	err := d.each(r, 16,
		func(k int) { norms[k] = kernels.TriangleNorms(d.team, f64(r, k), rounds) },
		func(k int) { norms[k] = kernels.TriangleNorms(d.team, f32(r, k), rounds) })
	return norms, err
}
