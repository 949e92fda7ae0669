//go:build cuda

//nolint:gocritic // it misreads the pointer checks that cgo writes
package nvidia

// #include <stdlib.h>
// #include "bindings.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"
)

// Solver is a cuSOLVER handle on one stream, for one goroutine at a time. Its
// routines act on the first member unless they are batched, and write a 32-bit
// code for each member to the device address info.
type Solver struct{ c C.solver }

// NewSolver makes a handle in the current context.
func NewSolver(stream cu.Stream) (*Solver, error) {
	var handle C.cusolverDnHandle_t
	if err := solverError("Create", C.cusolverDnCreate(&handle)); err != nil {
		return nil, err
	}
	s := &Solver{C.solver{handle: handle}}
	err := solverError("SetStream", C.cusolverDnSetStream(handle, C.cudaStream_t(unsafe.Pointer(stream.C()))))
	if err == nil {
		err = solverError("CreateParams", C.cusolverDnCreateParams(&s.c.params))
	}
	if err != nil {
		C.cusolverDnDestroy(handle)
		return nil, err
	}
	return s, nil
}

// Close destroys the handle.
func (s *Solver) Close() error {
	return errors.Join(solverError("DestroyParams", C.cusolverDnDestroyParams(s.c.params)),
		solverError("Destroy", C.cusolverDnDestroy(s.c.handle)))
}

// A Workspace is a routine's scratch memory. Given one from [Sizing], a routine
// computes nothing and only records what it needs.
type Workspace struct{ c C.workspace }

// Sizing returns a workspace that measures.
func Sizing() *Workspace { return &Workspace{C.workspace{sizing: true}} }

// DeviceBytes returns the device memory that the routine asked for.
func (w *Workspace) DeviceBytes() int { return int(w.c.device_bytes) }

// HostBytes returns the host memory that the routine asked for.
func (w *Workspace) HostBytes() int { return int(w.c.host_bytes) }

// At returns a workspace of the measured size, whose device part is at address. If it
// has a host part, free that once the routine's stream has finished.
func (w *Workspace) At(address uint64) *Workspace {
	placed := C.workspace{device: C.uint64_t(address), device_bytes: w.c.device_bytes, host_bytes: w.c.host_bytes}
	if placed.host_bytes > 0 {
		placed.host = C.malloc(placed.host_bytes)
	}
	return &Workspace{placed}
}

// Clear queues the zeroing of the device part.
func (w *Workspace) Clear(stream cu.Stream) error {
	if w.c.device_bytes == 0 {
		return nil
	}
	return cu.MemsetD8Async(cu.DevicePtr(w.c.device), 0, int64(w.c.device_bytes), stream)
}

// Free frees the host part.
func (w *Workspace) Free() { C.free(w.c.host) }

// Potrf overwrites the lower triangle of A with its Cholesky factor.
func (s *Solver) Potrf(w *Workspace, a Matrix, info uint64) error {
	return solverError("Xpotrf", C.solver_potrf(s.c, &w.c, a.c(), C.uint64_t(info)))
}

// PotrfBatched is Potrf for each listed A. It destroys the upper triangles.
func (s *Solver) PotrfBatched(a Matrix, info uint64) error {
	return solverError("potrfBatched", C.solver_potrf_batched(s.c, a.c(), C.uint64_t(info)))
}

// Getrf overwrites A with its LU factors. Pivots are 64-bit.
func (s *Solver) Getrf(w *Workspace, a Matrix, pivots, info uint64) error {
	return solverError("Xgetrf", C.solver_getrf(s.c, &w.c, a.c(), C.uint64_t(pivots), C.uint64_t(info)))
}

// Getrs overwrites X with A⁻¹X, from the factors of Getrf. It needs no workspace.
func (s *Solver) Getrs(w *Workspace, a Matrix, pivots uint64, x Matrix, info uint64) error {
	if w.c.sizing {
		return nil
	}
	return solverError("Xgetrs", C.solver_getrs(s.c, a.c(), C.uint64_t(pivots), x.c(), C.uint64_t(info)))
}

// Geqrf overwrites A with R and, below it, the reflectors whose scales are tau.
func (s *Solver) Geqrf(w *Workspace, a, tau Matrix, info uint64) error {
	return solverError("Xgeqrf", C.solver_geqrf(s.c, &w.c, a.c(), tau.c(), C.uint64_t(info)))
}

// Orgqr overwrites the reflectors of Geqrf with the thin Q.
func (s *Solver) Orgqr(w *Workspace, a, tau Matrix, info uint64) error {
	return solverError("orgqr", C.solver_orgqr(s.c, &w.c, a.c(), tau.c(), C.uint64_t(info)))
}

// Syevd overwrites the symmetric A with its eigenvectors. The values ascend.
func (s *Solver) Syevd(w *Workspace, a, values Matrix, info uint64) error {
	return solverError("Xsyevd", C.solver_syevd(s.c, &w.c, a.c(), values.c(), C.uint64_t(info)))
}

// SyevBatched is Syevd for members that lie end to end, under 2³¹ bytes in all.
func (s *Solver) SyevBatched(w *Workspace, a, values Matrix, info uint64) error {
	return solverError("XsyevBatched", C.solver_syev_batched(s.c, &w.c, a.c(), values.c(), C.uint64_t(info)))
}

// SVD holds the operands of A = U·diag(Values)·Vᵀ, where A is tall and is
// destroyed. U and V are needed even without Vectors.
type SVD struct {
	A, Values, U, V Matrix
	Info            uint64
	Vectors         bool
}

func (p SVD) c() C.svd {
	return C.svd{
		a: p.A.c(), values: p.Values.c(), u: p.U.c(), v: p.V.c(),
		info: C.uint64_t(p.Info), vectors: C.bool(p.Vectors),
	}
}

// Gesvd is the thin SVD by QR iteration. It alone writes Vᵀ in place of V.
func (s *Solver) Gesvd(w *Workspace, p SVD) error {
	return solverError("Xgesvd", C.solver_gesvd(s.c, &w.c, p.c()))
}

// Gesvdp is the thin SVD by polar decomposition. It perturbs a nearly singular A,
// and returns how far that may have moved the values.
func (s *Solver) Gesvdp(w *Workspace, p SVD) (perturbation float64, err error) {
	var size C.double
	err = solverError("Xgesvdp", C.solver_gesvdp(s.c, &w.c, p.c(), &size))
	return float64(size), err
}

func solverError(routine string, status C.cusolverStatus_t) error {
	switch status {
	case C.CUSOLVER_STATUS_SUCCESS:
		return nil
	case C.CUSOLVER_STATUS_ALLOC_FAILED:
		return libraryFull("cuSOLVER", routine)
	}
	return fmt.Errorf("cuSOLVER %s failed with status %d%s", routine, status, map[C.cusolverStatus_t]string{
		C.CUSOLVER_STATUS_NOT_INITIALIZED:  " (not initialized)",
		C.CUSOLVER_STATUS_INVALID_VALUE:    " (invalid value)",
		C.CUSOLVER_STATUS_ARCH_MISMATCH:    " (this GPU is not supported)",
		C.CUSOLVER_STATUS_EXECUTION_FAILED: " (execution failed)",
		C.CUSOLVER_STATUS_INTERNAL_ERROR:   " (internal error)",
		C.CUSOLVER_STATUS_NOT_SUPPORTED:    " (not supported)",
	}[status])
}
