//go:build cuda

#include "bindings.h"

#define SOLVER(m, routine, ...) BY_PRECISION(m, cusolverDn, routine, __VA_ARGS__)
#define TYPE(m) ((m).single ? CUDA_R_32F : CUDA_R_64F)
// How the 64-bit routines take a vector, a matrix, and their workspaces.
#define VECTOR(m) TYPE(m), DATA(m)
#define MATRIX(m) TYPE(m), DATA(m), (m).ld
#define BUFFERS(w) POINTER((w)->device), (w)->device_bytes, (w)->host, (w)->host_bytes

#if CUSOLVER_VERSION < 11701 // the library that is loaded may be newer than these headers
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                                   cublasFillMode_t, int64_t, cudaDataType, const void *, int64_t,
                                                   cudaDataType, const void *, cudaDataType, size_t *, size_t *, int64_t);
cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t,
                                        int64_t, cudaDataType, void *, int64_t, cudaDataType, void *, cudaDataType,
                                        void *, size_t, void *, size_t, int *, int64_t);
#endif

static size_t element_size(matrix m) { return m.single ? sizeof(float) : sizeof(double); }

// The workspace as the 32-bit routines count it.
static int elements(const workspace *w, matrix m) { return w->device_bytes / element_size(m); }

static cusolverStatus_t record_elements(cusolverStatus_t status, workspace *w, matrix m, int count) {
  if (count < 0) return CUSOLVER_STATUS_NOT_SUPPORTED; // it overflowed
  w->device_bytes = count * element_size(m);
  return status;
}

cusolverStatus_t solver_potrf(solver s, workspace *w, matrix a, uint64_t info) {
  if (w->sizing)
    return cusolverDnXpotrf_bufferSize(s.handle, s.params, CUBLAS_FILL_MODE_LOWER, a.rows, MATRIX(a), TYPE(a),
                                       &w->device_bytes, &w->host_bytes);
  return cusolverDnXpotrf(s.handle, s.params, CUBLAS_FILL_MODE_LOWER, a.rows, MATRIX(a), TYPE(a), BUFFERS(w),
                          POINTER(info));
}

cusolverStatus_t solver_potrf_batched(solver s, matrix a, uint64_t info) {
  return SOLVER(a, potrfBatched, s.handle, CUBLAS_FILL_MODE_LOWER, a.rows, POINTER(a.list), a.ld, POINTER(info), a.batch);
}

cusolverStatus_t solver_getrf(solver s, workspace *w, matrix a, uint64_t pivots, uint64_t info) {
  if (w->sizing)
    return cusolverDnXgetrf_bufferSize(s.handle, s.params, a.rows, a.cols, MATRIX(a), TYPE(a), &w->device_bytes,
                                       &w->host_bytes);
  return cusolverDnXgetrf(s.handle, s.params, a.rows, a.cols, MATRIX(a), POINTER(pivots), TYPE(a), BUFFERS(w),
                          POINTER(info));
}

cusolverStatus_t solver_getrs(solver s, matrix a, uint64_t pivots, matrix b, uint64_t info) {
  return cusolverDnXgetrs(s.handle, s.params, CUBLAS_OP_N, a.rows, b.cols, MATRIX(a), POINTER(pivots), MATRIX(b),
                          POINTER(info));
}

cusolverStatus_t solver_geqrf(solver s, workspace *w, matrix a, matrix tau, uint64_t info) {
  if (w->sizing)
    return cusolverDnXgeqrf_bufferSize(s.handle, s.params, a.rows, a.cols, MATRIX(a), VECTOR(tau), TYPE(a),
                                       &w->device_bytes, &w->host_bytes);
  return cusolverDnXgeqrf(s.handle, s.params, a.rows, a.cols, MATRIX(a), VECTOR(tau), TYPE(a), BUFFERS(w), POINTER(info));
}

cusolverStatus_t solver_orgqr(solver s, workspace *w, matrix a, matrix tau, uint64_t info) {
  if (!w->sizing)
    return SOLVER(a, orgqr, s.handle, a.rows, a.cols, a.cols, DATA(a), a.ld, DATA(tau), POINTER(w->device),
                  elements(w, a), POINTER(info));
  int count = 0;
  cusolverStatus_t status = SOLVER(a, orgqr_bufferSize, s.handle, a.rows, a.cols, a.cols, DATA(a), a.ld, DATA(tau), &count);
  return record_elements(status, w, a, count);
}

cusolverStatus_t solver_syevd(solver s, workspace *w, matrix a, matrix values, uint64_t info) {
  if (w->sizing)
    return cusolverDnXsyevd_bufferSize(s.handle, s.params, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, a.rows,
                                       MATRIX(a), VECTOR(values), TYPE(a), &w->device_bytes, &w->host_bytes);
  return cusolverDnXsyevd(s.handle, s.params, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, a.rows, MATRIX(a),
                          VECTOR(values), TYPE(a), BUFFERS(w), POINTER(info));
}

cusolverStatus_t solver_syev_batched(solver s, workspace *w, matrix a, matrix values, uint64_t info) {
  if (w->sizing)
    return cusolverDnXsyevBatched_bufferSize(s.handle, s.params, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER,
                                             a.rows, MATRIX(a), VECTOR(values), TYPE(a), &w->device_bytes,
                                             &w->host_bytes, a.batch);
  return cusolverDnXsyevBatched(s.handle, s.params, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, a.rows, MATRIX(a),
                                VECTOR(values), TYPE(a), BUFFERS(w), POINTER(info), a.batch);
}

cusolverStatus_t solver_gesvd(solver s, workspace *w, svd p) {
  signed char job = p.vectors ? 'S' : 'N';
  if (w->sizing)
    return cusolverDnXgesvd_bufferSize(s.handle, s.params, job, job, p.a.rows, p.a.cols, MATRIX(p.a), VECTOR(p.values),
                                       MATRIX(p.u), MATRIX(p.v), TYPE(p.a), &w->device_bytes, &w->host_bytes);
  return cusolverDnXgesvd(s.handle, s.params, job, job, p.a.rows, p.a.cols, MATRIX(p.a), VECTOR(p.values), MATRIX(p.u),
                          MATRIX(p.v), TYPE(p.a), BUFFERS(w), POINTER(p.info));
}

enum { THIN = 1 };

static cusolverEigMode_t mode(svd p) { return p.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR; }

cusolverStatus_t solver_gesvdp(solver s, workspace *w, svd p, double *perturbation) {
  if (w->sizing)
    return cusolverDnXgesvdp_bufferSize(s.handle, s.params, mode(p), THIN, p.a.rows, p.a.cols, MATRIX(p.a),
                                        VECTOR(p.values), MATRIX(p.u), MATRIX(p.v), TYPE(p.a), &w->device_bytes,
                                        &w->host_bytes);
  return cusolverDnXgesvdp(s.handle, s.params, mode(p), THIN, p.a.rows, p.a.cols, MATRIX(p.a), VECTOR(p.values),
                           MATRIX(p.u), MATRIX(p.v), TYPE(p.a), BUFFERS(w), POINTER(p.info), perturbation);
}
