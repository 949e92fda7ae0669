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
		rotate: rotate64, dot4: dot4, axpy4: axpy4, dotAxpy4: dotAxpy4, normals: normalsAVX2,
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
