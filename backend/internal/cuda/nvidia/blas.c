//go:build cuda

#include "bindings.h"

#define BLAS(m, routine, ...) BY_PRECISION(m, cublas, routine, __VA_ARGS__)
// The host address of a scalar in the precision of m.
#define SCALAR(m, value) ((m).single ? (void *)&(float){value} : (void *)&(double){value})

static cublasOperation_t operation(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }

cublasStatus_t blas_gemm(cublasHandle_t h, bool transpose_a, bool transpose_b, double alpha, matrix a, matrix b,
                         double beta, matrix c) {
  int inner = transpose_a ? a.rows : a.cols;
  if (c.batch == 1)
    return BLAS(c, gemm, h, operation(transpose_a), operation(transpose_b), c.rows, c.cols, inner, SCALAR(c, alpha),
                DATA(a), a.ld, DATA(b), b.ld, SCALAR(c, beta), DATA(c), c.ld);
  return BLAS(c, gemmStridedBatched, h, operation(transpose_a), operation(transpose_b), c.rows, c.cols, inner,
              SCALAR(c, alpha), DATA(a), a.ld, a.stride, DATA(b), b.ld, b.stride, SCALAR(c, beta), DATA(c), c.ld,
              c.stride, c.batch);
}

cublasStatus_t blas_syrk(cublasHandle_t h, bool transpose, double alpha, matrix a, double beta, matrix c) {
  return BLAS(c, syrk, h, CUBLAS_FILL_MODE_UPPER, operation(transpose), c.rows, transpose ? a.rows : a.cols,
              SCALAR(c, alpha), DATA(a), a.ld, SCALAR(c, beta), DATA(c), c.ld);
}

cublasStatus_t blas_trsm(cublasHandle_t h, bool right, bool upper, bool transpose, matrix a, matrix b) {
  cublasSideMode_t side = right ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
  cublasFillMode_t part = upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  if (!b.list)
    return BLAS(b, trsm, h, side, part, operation(transpose), CUBLAS_DIAG_NON_UNIT, b.rows, b.cols, SCALAR(b, 1),
                DATA(a), a.ld, DATA(b), b.ld);
  return BLAS(b, trsmBatched, h, side, part, operation(transpose), CUBLAS_DIAG_NON_UNIT, b.rows, b.cols, SCALAR(b, 1),
              POINTER(a.list), a.ld, POINTER(b.list), b.ld, b.batch);
}

cublasStatus_t blas_getrf_batched(cublasHandle_t h, matrix a, uint64_t pivots, uint64_t info) {
  return BLAS(a, getrfBatched, h, a.rows, POINTER(a.list), a.ld, POINTER(pivots), POINTER(info), a.batch);
}

// This routine reports a bad argument in one integer on the host.
cublasStatus_t blas_getrs_batched(cublasHandle_t h, matrix a, uint64_t pivots, matrix b) {
  int info = 0;
  cublasStatus_t status = BLAS(a, getrsBatched, h, CUBLAS_OP_N, a.rows, b.cols, POINTER(a.list), a.ld, POINTER(pivots),
                               POINTER(b.list), b.ld, &info, a.batch);
  return status == CUBLAS_STATUS_SUCCESS && info != 0 ? CUBLAS_STATUS_INVALID_VALUE : status;
}
