// How kernels see the device's matrices. Every parameter of a kernel is 64 bits wide,
// because the bindings pass 8 bytes for each.
#pragma once

using Index = long long;
using Address = unsigned long long;

#ifdef __CUDACC__ // the test double has its own, which checks bounds
template <class T> __device__ T &element(Address base, Index index) {
  return static_cast<T *>(__cvta_global_to_generic(base))[index];
}
#endif

// A batch of matrices of either precision. Strides count elements and may be zero or negative.
struct View {
  Address base;
  Index single, memberStride, rowStride, colStride;

  __device__ Index offset(Index k, Index i, Index j) const { return k * memberStride + i * rowStride + j * colStride; }
  __device__ double load(Index at) const { return single ? element<float>(base, at) : element<double>(base, at); }
  __device__ double get(Index k, Index i, Index j) const { return load(offset(k, i, j)); }
  __device__ void set(Index k, Index i, Index j, double value) const {
    if (single)
      element<float>(base, offset(k, i, j)) = static_cast<float>(value);
    else
      element<double>(base, offset(k, i, j)) = value;
  }
};

#define VIEW_PARAMETERS(v) Address v##Base, Index v##Single, Index v##Member, Index v##Row, Index v##Col
#define VIEW(v) const View v{v##Base, v##Single, v##Member, v##Row, v##Col}

// The power of two at or below |x|. It is 0 for 0, and NaN unless x is finite.
__device__ inline double binade(double x) { return x == 0 || !isfinite(x) ? x - x : ldexp(1.0, ilogb(x)); }

// Both are NaN if either number is.
__device__ inline double greater(double a, double b) { return a > b || isnan(a) ? a : b; }
__device__ inline double lesser(double a, double b) { return a < b || isnan(a) ? a : b; }

__device__ inline double square(double x) { return x * x; }
