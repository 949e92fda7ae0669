//go:build cuda

//nolint:gocritic // it misreads the pointer checks that cgo writes
package nvidia

// #include "bindings.h"
import "C"

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// Matrix is a batch of column-major matrices on the device. Its counts fit in 32 bits.
type Matrix struct {
	Address uint64
	// List is the address of an array of the members' addresses. Routines that need one say so.
	List              uint64
	Single            bool
	Batch, Rows, Cols int
	// Leading and Stride count the elements between columns and between members.
	Leading, Stride int
}

func (m Matrix) c() C.matrix {
	return C.matrix{
		address: C.uint64_t(m.Address), list: C.uint64_t(m.List), stride: C.int64_t(m.Stride), single: C.bool(m.Single),
		batch: C.int(m.Batch), rows: C.int(m.Rows), cols: C.int(m.Cols), ld: C.int(m.Leading),
	}
}

// BLAS is a cuBLAS handle on one stream, for one goroutine at a time.
type BLAS struct{ handle C.cublasHandle_t }

// NewBLAS makes a handle that never rounds float32 to TF32.
func NewBLAS(stream cu.Stream) (*BLAS, error) {
	var handle C.cublasHandle_t
	if err := blasError("Create", C.cublasCreate(&handle)); err != nil {
		return nil, err
	}
	b := &BLAS{handle}
	err := blasError("SetMathMode", C.cublasSetMathMode(handle, C.CUBLAS_DEFAULT_MATH))
	if err == nil {
		err = blasError("SetStream", C.cublasSetStream(handle, C.cudaStream_t(unsafe.Pointer(stream.C()))))
	}
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}

// Close destroys the handle.
func (b *BLAS) Close() error { return blasError("Destroy", C.cublasDestroy(b.handle)) }

// Gemm sets Z = alpha·op(X)·op(Y) + beta·Z for each member.
func (b *BLAS) Gemm(transposeX, transposeY bool, alpha float64, x, y Matrix, beta float64, z Matrix) error {
	status := C.blas_gemm(
		b.handle, C.bool(transposeX), C.bool(transposeY), C.double(alpha), x.c(), y.c(), C.double(beta), z.c())
	return blasError("gemm", status)
}

// Syrk sets the upper triangle of one Z to alpha·op(X)·op(X)ᵀ + beta·Z.
func (b *BLAS) Syrk(transpose bool, alpha float64, x Matrix, beta float64, z Matrix) error {
	return blasError("syrk", C.blas_syrk(b.handle, C.bool(transpose), C.double(alpha), x.c(), C.double(beta), z.c()))
}

// Trsm overwrites X with op(A)⁻¹·X, or X·op(A)⁻¹ on the right: for every member if
// both have lists, or else for the first.
func (b *BLAS) Trsm(right, upper, transpose bool, a, x Matrix) error {
	return blasError("trsm", C.blas_trsm(b.handle, C.bool(right), C.bool(upper), C.bool(transpose), a.c(), x.c()))
}

// GetrfBatched overwrites each listed A with its LU factors. Pivots are 32-bit.
func (b *BLAS) GetrfBatched(a Matrix, pivots, info uint64) error {
	return blasError("getrfBatched", C.blas_getrf_batched(b.handle, a.c(), C.uint64_t(pivots), C.uint64_t(info)))
}

// GetrsBatched overwrites each listed X with A⁻¹X, from the factors of GetrfBatched.
func (b *BLAS) GetrsBatched(a Matrix, pivots uint64, x Matrix) error {
	return blasError("getrsBatched", C.blas_getrs_batched(b.handle, a.c(), C.uint64_t(pivots), x.c()))
}

func blasError(routine string, status C.cublasStatus_t) error {
	switch status {
	case C.CUBLAS_STATUS_SUCCESS:
		return nil
	case C.CUBLAS_STATUS_ALLOC_FAILED:
		return libraryFull("cuBLAS", routine)
	}
	return fmt.Errorf("cuBLAS %s failed with status %d%s", routine, status, map[C.cublasStatus_t]string{
		C.CUBLAS_STATUS_NOT_INITIALIZED:  " (not initialized)",
		C.CUBLAS_STATUS_INVALID_VALUE:    " (invalid value)",
		C.CUBLAS_STATUS_ARCH_MISMATCH:    " (this GPU is not supported)",
		C.CUBLAS_STATUS_EXECUTION_FAILED: " (execution failed)",
		C.CUBLAS_STATUS_INTERNAL_ERROR:   " (internal error)",
		C.CUBLAS_STATUS_NOT_SUPPORTED:    " (not supported)",
	}[status])
}

func libraryFull(library, routine string) error {
	return fmt.Errorf("%w: %s %s found no room on the GPU; "+
		"stop other programs that use it, or set a lower memory limit",
		driver.ErrOutOfMemory, library, routine)
}
