// Wrappers that take device addresses as integers, which Go's collector leaves
// alone, and that choose a routine by precision.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include <cublas_v2.h>
#include <cusolverDn.h>

// A batch of column-major matrices, stride elements apart. list is the address of
// an array of their addresses, for the routines that take one.
typedef struct {
  uint64_t address, list;
  int64_t stride;
  int batch, rows, cols, ld;
  bool single;
} matrix;

// While sizing, a cuSOLVER wrapper only sets the two sizes to what it needs.
typedef struct {
  bool sizing;
  uint64_t device;
  void *host;
  size_t device_bytes, host_bytes;
} workspace;

typedef struct {
  cusolverDnHandle_t handle;
  cusolverDnParams_t params;
} solver;

#define POINTER(address) ((void *)(uintptr_t)(address))
#define DATA(m) POINTER((m).address)
#define BY_PRECISION(m, library, routine, ...)                                                                         \
  ((m).single ? library##S##routine(__VA_ARGS__) : library##D##routine(__VA_ARGS__))

cublasStatus_t blas_gemm(cublasHandle_t h, bool transpose_a, bool transpose_b, double alpha, matrix a, matrix b,
                         double beta, matrix c);
cublasStatus_t blas_syrk(cublasHandle_t h, bool transpose, double alpha, matrix a, double beta, matrix c);
cublasStatus_t blas_trsm(cublasHandle_t h, bool right, bool upper, bool transpose, matrix a, matrix b);
cublasStatus_t blas_getrf_batched(cublasHandle_t h, matrix a, uint64_t pivots, uint64_t info);
cublasStatus_t blas_getrs_batched(cublasHandle_t h, matrix a, uint64_t pivots, matrix b);

cusolverStatus_t solver_potrf(solver s, workspace *w, matrix a, uint64_t info);
cusolverStatus_t solver_potrf_batched(solver s, matrix a, uint64_t info);
cusolverStatus_t solver_getrf(solver s, workspace *w, matrix a, uint64_t pivots, uint64_t info);
cusolverStatus_t solver_getrs(solver s, matrix a, uint64_t pivots, matrix b, uint64_t info);
cusolverStatus_t solver_geqrf(solver s, workspace *w, matrix a, matrix tau, uint64_t info);
cusolverStatus_t solver_orgqr(solver s, workspace *w, matrix a, matrix tau, uint64_t info);
cusolverStatus_t solver_syevd(solver s, workspace *w, matrix a, matrix values, uint64_t info);
cusolverStatus_t solver_syev_batched(solver s, workspace *w, matrix a, matrix values, uint64_t info);

// The operands of an SVD of the tall a.
typedef struct {
  matrix a, values, u, v;
  uint64_t info;
  bool vectors;
} svd;

cusolverStatus_t solver_gesvd(solver s, workspace *w, svd p);
cusolverStatus_t solver_gesvdp(solver s, workspace *w, svd p, double *perturbation);
