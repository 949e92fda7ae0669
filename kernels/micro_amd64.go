package kernels

import "golang.org/x/sys/cpu"

func detect() instructionSet {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return portable
	}
	return instructionSet{
		name:   "AVX2+FMA",
		f64:    microKernels[float64]{tile64, substitute64, transpose64, dot64, axpy64},
		f32:    microKernels[float32]{tile32, substitute32, transpose32, dot32, axpy32},
		rotate: rotate64, dot4: dot4, axpy4: axpy4, dotAxpy4: dotAxpy4, normals: normalsPortable,
	}
}

//go:noescape
func substitute64(l, b *float64)

//go:noescape
func substitute32(l, b *float32)

//go:noescape
func transpose64(n int, src *float64, srcStride int, dst *float64, dstStride int)

//go:noescape
func transpose32(n int, src *float32, srcStride int, dst *float32, dstStride int)

//go:noescape
func dot64(x, y []float64) float64

//go:noescape
func dot32(x, y []float32) float32

//go:noescape
func axpy64(alpha float64, x, y []float64)

//go:noescape
func axpy32(alpha float32, x, y []float32)

//go:noescape
func rotate64(n int, cs, strip *float64)

//go:noescape
func dot4(n int, a *float64, stride int, x *float64) (s0, s1, s2, s3 float64)

//go:noescape
func axpy4(n int, a *float64, stride int, y *float64, c0, c1, c2, c3 float64)

//go:noescape
func dotAxpy4(n int, a *float64, stride int, x, y *float64, c0, c1, c2, c3 float64) (s0, s1, s2, s3 float64)
