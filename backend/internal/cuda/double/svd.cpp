// cuSOLVER's SVD drivers.
#include "solver.h"

#include <limits>
#include <string>

namespace {
enum class Shape { Thin, Full };
enum class Right { V, Transposed };

// Factors A and destroys it. U and V must be allocated even if they are not wanted.
// If the fault is injected, it spoils the results and reports no convergence. With
// "-wrong" after its name the results are far off, and with "-rough" they have a scaled residual of
// 147. With "-unsorted" or "-negative" the product is right but the values
// break the convention. None of these shows in the code returned.
template <class T>
int svd(const char *fault, bool vectors, Shape shape, Right right, int m, int n, T *deviceA, int lda, T *deviceValues,
        T *deviceU, int ldu, T *deviceV, int ldv) {
  const int k = std::min(m, n), uColumns = shape == Shape::Full ? m : k, vColumns = shape == Shape::Full ? n : k;
  T *a = matrix(deviceA, m, n, lda), *values = onDevice(deviceValues, k);
  T *u = matrix(deviceU, m, uColumns, ldu), *v = matrix(deviceV, n, vColumns, ldv);
  requireFinite(a, m, n, lda);
  std::vector<T> vt(vColumns * n);
  const char job = !vectors ? 'N' : shape == Shape::Full ? 'A' : 'S';
  const int info = LAPACK(gesdd, job, m, n, a, lda, values, u, ldu, vt.data(), vColumns);
  // The real drivers can return NaN for a zero matrix, and they square entries.
  REQUIRE(values[0] * values[0] > 0 && std::isfinite(values[0] * values[0]));
  if (injected((fault + std::string("-wrong")).c_str())) values[0] *= 1.01;
  if (injected((fault + std::string("-rough")).c_str()) && vectors)
    skew(u, m, k, ldu, 147 * std::numeric_limits<T>::epsilon() * std::sqrt(m));
  if (injected((fault + std::string("-unsorted")).c_str()) && k > 1) {
    std::swap(values[0], values[1]);
    std::swap_ranges(u, u + m, u + ldu);
    for (int j = 0; j < n; j++) std::swap(vt[j * vColumns], vt[1 + j * vColumns]);
  }
  if (injected((fault + std::string("-negative")).c_str())) {
    values[k - 1] *= -1;
    for (int j = 0; j < n; j++) vt[k - 1 + j * vColumns] *= -1;
  }
  for (int j = 0; j < n; j++) {
    spoil(a + j * lda, m);
    for (int i = 0; i < vColumns; i++) (right == Right::V ? v[j + i * ldv] : v[i + j * ldv]) = vt[i + j * vColumns];
  }
  if (!injected(fault)) return info;
  std::fill_n(values, k, 1);
  return k + 1;
}

bool wanted(cusolverEigMode_t job) { return job == CUSOLVER_EIG_MODE_VECTOR; }
} // namespace

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t h, cusolverDnParams_t, signed char, signed char,
                                             int64_t m, int64_t n, cudaDataType type, const void *, int64_t,
                                             cudaDataType, const void *, cudaDataType, const void *, int64_t,
                                             cudaDataType, const void *, int64_t, cudaDataType, size_t *device,
                                             size_t *host) {
  COUNT;
  return size64(h, type, workspaceElements(m, 1), device, host);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t h, cusolverDnParams_t params, signed char jobU, signed char jobVt,
                                  int64_t m, int64_t n, cudaDataType type, void *a, int64_t lda, cudaDataType typeValues,
                                  void *values, cudaDataType typeU, void *u, int64_t ldu, cudaDataType typeVt, void *vt,
                                  int64_t ldvt, cudaDataType compute, BUFFER_PARAMETERS, int *info) {
  COUNT;
  REQUIRE(m >= n && jobU == jobVt && (jobU == 'S' || jobU == 'N'));
  return withType(h, params, {type, typeValues, typeU, typeVt, compute}, [=](auto zero) {
    using T = decltype(zero);
    useBuffers<T>(BUFFERS, workspaceElements(m, 1));
    *onDevice(info, 1) = svd("gesvd", jobU == 'S', Shape::Thin, Right::Transposed, m, n, static_cast<T *>(a), lda,
                             static_cast<T *>(values), static_cast<T *>(u), ldu, static_cast<T *>(vt), ldvt);
  });
}

cusolverStatus_t cusolverDnXgesvdp_bufferSize(cusolverDnHandle_t h, cusolverDnParams_t, cusolverEigMode_t, int,
                                              int64_t m, int64_t n, cudaDataType type, const void *, int64_t,
                                              cudaDataType, const void *, cudaDataType, const void *, int64_t,
                                              cudaDataType, const void *, int64_t, cudaDataType, size_t *device,
                                              size_t *host) {
  COUNT;
  return size64(h, type, workspaceElements(m + n, n), device, host);
}

cusolverStatus_t cusolverDnXgesvdp(cusolverDnHandle_t h, cusolverDnParams_t params, cusolverEigMode_t job, int thin,
                                   int64_t m, int64_t n, cudaDataType type, void *a, int64_t lda,
                                   cudaDataType typeValues, void *deviceValues, cudaDataType typeU, void *u, int64_t ldu,
                                   cudaDataType typeV, void *v, int64_t ldv, cudaDataType compute, BUFFER_PARAMETERS,
                                   int *info, double *perturbation) {
  COUNT;
  if (injected("gesvdp-status")) return CUSOLVER_STATUS_INTERNAL_ERROR;
  REQUIRE(std::min(m, n) <= 32768 || solverVersion() >= 12000);
  const cusolverStatus_t status = withType(h, params, {type, typeValues, typeU, typeV, compute}, [=](auto zero) {
    using T = decltype(zero);
    useBuffers<T>(BUFFERS, workspaceElements(m + n, n));
    *onDevice(info, 1) = svd("gesvdp", wanted(job), thin ? Shape::Thin : Shape::Full, Right::V, m, n, static_cast<T *>(a),
                             lda, static_cast<T *>(deviceValues), static_cast<T *>(u), ldu, static_cast<T *>(v), ldv);
    // A nearly singular matrix has its values shifted.
    const int64_t k = std::min(m, n);
    T *values = onDevice(static_cast<T *>(deviceValues), k);
    const T shift = values[0] * std::sqrt(std::numeric_limits<T>::epsilon());
    onHost(perturbation) = values[k - 1] < shift ? shift : 0;
    for (int64_t i = 0; i < k; i++) values[i] += *perturbation;
    if (injected("gesvdp-silent")) *perturbation = 0;
  });
  finish(h->stream); // it has a result for the host
  return status;
}
