// cuBLAS.
#include "double.h"

#include <cblas.h>
#include <lapacke.h>

struct cublasContext : Handle {};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  COUNT;
  if (injected("cublasCreate")) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!supported()) return CUBLAS_STATUS_ARCH_MISMATCH;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  COUNT;
  delete &onHost(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
  COUNT;
  *value = type == MAJOR_VERSION ? solverVersion() / 1000 + 1 : 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  COUNT;
  Using use(handle);
  REQUIRE(mode == CUBLAS_DEFAULT_MATH);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  COUNT;
  Using use(handle);
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

namespace {
__attribute__((constructor)) void start() {
  openblas_set_num_threads(1);
  LAPACKE_set_nancheck(0);
}

CBLAS_TRANSPOSE form(cublasOperation_t op) { return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans; }
CBLAS_UPLO form(cublasFillMode_t part) { return part == CUBLAS_FILL_MODE_UPPER ? CblasUpper : CblasLower; }

// A matrix argument A for which op(A) is rows×cols.
template <class T> T *operand(cublasOperation_t op, const T *a, int rows, int cols, int ld) {
  return op == CUBLAS_OP_N ? matrix(a, rows, cols, ld) : matrix(a, cols, rows, ld);
}

// Queues a routine for each member of a batch.
template <class Routine> cublasStatus_t batched(cublasHandle_t handle, int count, Routine routine) {
  Using use(handle);
  REQUIRE(count > 0 && count <= mostMembers);
  defer(handle->stream, [=] {
    for (int i = 0; i < count; i++) routine(i);
  });
  return CUBLAS_STATUS_SUCCESS;
}

// Entry i of an array of device addresses, which is itself on the device.
template <class T> T *listed(T *const *list, int i) { return *onDevice(list + i, 1); }

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
                    const T *alpha, const T *a, int lda, long long strideA, const T *b, int ldb, long long strideB,
                    const T *beta, T *c, int ldc, long long strideC, int count) {
  if (injected("gemm")) return CUBLAS_STATUS_ARCH_MISMATCH;
  REQUIRE(count == 1 || strideC >= (long long)ldc * (n - 1) + m); // outputs must not overlap
  const T scale = onHost(alpha) * (injected("gemm-wrong") && k > 1 ? 1.01 : 1), kept = onHost(beta);
  return batched(handle, count, [=](int i) {
    TYPED(cblas_, gemm, CblasColMajor, form(opA), form(opB), m, n, k, scale,
          operand(opA, a + i * strideA, m, k, lda), lda, operand(opB, b + i * strideB, k, n, ldb), ldb, kept,
          matrix(c + i * strideC, m, n, ldc), ldc);
  });
}

template <class T>
void trsm(cublasSideMode_t side, cublasFillMode_t part, cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
          T alpha, const T *a, int lda, T *b, int ldb) {
  const int order = side == CUBLAS_SIDE_LEFT ? m : n;
  TYPED(cblas_, trsm, CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight, form(part), form(op),
        diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, alpha, matrix(a, order, order, lda), lda,
        matrix(b, m, n, ldb), ldb);
}
} // namespace

#define ROUTINES(T, P, p)                                                                                              \
  cublasStatus_t cublas##P##gemm_v2(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int m, int n,      \
                                    int k, const T *alpha, const T *a, int lda, const T *b, int ldb, const T *beta,    \
                                    T *c, int ldc) {                                                                   \
    COUNT;                                                                                                             \
    return gemm(h, opA, opB, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);                                \
  }                                                                                                                    \
  cublasStatus_t cublas##P##gemmStridedBatched(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int m,  \
                                               int n, int k, const T *alpha, const T *a, int lda, long long strideA,   \
                                               const T *b, int ldb, long long strideB, const T *beta, T *c, int ldc,   \
                                               long long strideC, int count) {                                         \
    COUNT;                                                                                                             \
    if (strideA == 0 || strideB == 0) return CUBLAS_STATUS_INVALID_VALUE;                                              \
    return gemm(h, opA, opB, m, n, k, alpha, a, lda, strideA, b, ldb, strideB, beta, c, ldc, strideC, count);          \
  }                                                                                                                    \
  cublasStatus_t cublas##P##syrk_v2(cublasHandle_t h, cublasFillMode_t part, cublasOperation_t op, int n, int k,       \
                                    const T *alpha, const T *a, int lda, const T *beta, T *c, int ldc) {               \
    COUNT;                                                                                                             \
    const T scale = onHost(alpha) * (injected("syrk-wrong") ? 1.01 : 1), kept = onHost(beta);                          \
    return batched(h, 1, [=](int) {                                                                                    \
      cblas_##p##syrk(CblasColMajor, form(part), form(op), n, k, scale, operand(op, a, n, k, lda), lda,                \
                      kept, matrix(c, n, n, ldc), ldc);                                                                \
    });                                                                                                                \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trsm_v2(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t part,                    \
                                    cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const T *alpha,     \
                                    const T *a, int lda, T *b, int ldb) {                                              \
    COUNT;                                                                                                             \
    const T scale = onHost(alpha);                                                                                     \
    return batched(h, 1, [=](int) { trsm(side, part, op, diagonal, m, n, scale, a, lda, b, ldb); });                   \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t part,                \
                                        cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const T *alpha, \
                                        const T *const a[], int lda, T *const b[], int ldb, int count) {               \
    COUNT;                                                                                                             \
    const T scale = onHost(alpha);                                                                                     \
    REQUIRE(std::max(m, n) <= mostMembers);                                                                            \
    return batched(h, count, [=](int i) {                                                                              \
      REQUIRE(i == 0 || listed(b, i) >= listed(b, i - 1) + int64_t{ldb} * (n - 1) + m); /* no overlap */               \
      trsm(side, part, op, diagonal, m, n, scale, listed(a, i), lda, listed(b, i), ldb);                               \
    });                                                                                                                \
  }                                                                                                                    \
  cublasStatus_t cublas##P##getrfBatched(cublasHandle_t h, int n, T *const a[], int lda, int *pivots, int *info,       \
                                         int count) {                                                                  \
    COUNT;                                                                                                             \
    return batched(h, count, [=](int i) {                                                                              \
      *onDevice(info + i, 1) = LAPACKE_##p##getrf(LAPACK_COL_MAJOR, n, n, matrix(listed(a, i), n, n, lda), lda,        \
                                                  onDevice(pivots + i * n, n));                                        \
    });                                                                                                                \
  }                                                                                                                    \
  cublasStatus_t cublas##P##getrsBatched(cublasHandle_t h, cublasOperation_t op, int n, int columns,                   \
                                         const T *const a[], int lda, const int *pivots, T *const b[], int ldb,        \
                                         int *info, int count) {                                                       \
    COUNT;                                                                                                             \
    REQUIRE(columns <= mostMembers);                                                                                   \
    onHost(info) = 0;                                                                                                  \
    return batched(h, count, [=](int i) {                                                                              \
      LAPACKE_##p##getrs(LAPACK_COL_MAJOR, op == CUBLAS_OP_N ? 'N' : 'T', n, columns, matrix(listed(a, i), n, n, lda), \
                         lda, onDevice(pivots + i * n, n), matrix(listed(b, i), n, columns, ldb), ldb);                \
    });                                                                                                                \
  }

ROUTINES(float, S, s)
ROUTINES(double, D, d)
