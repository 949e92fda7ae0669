// Solves with a small triangular factor, and estimates of its norms.
#pragma once
#include "block.cuh"

// The lower triangle L of G = L·Lᵀ.
struct Triangle {
  Columns l;
  double *reciprocals; // of its diagonal

  __device__ Triangle(Room &room, int n) : l(room.matrix(n, n, n | 1)), reciprocals(room.vector(n)) {}

  // Overwrites the lower triangle of G. It returns the number of positive pivots before any other.
  __device__ int factor() const {
    for (int j = 0; j < l.cols; j++) {
      eachByTeam(l.rows - j, [&](int below, Team team) {
        const int i = j + below;
        const double known = team.sum(j, [&](int p) { return l(i, p) * l(j, p); });
        team.once([&] { l(i, j) -= known; });
      });
      const double pivot = l(j, j);
      if (!(pivot > 0 && isfinite(pivot))) return j;
      const double reciprocal = rsqrt(pivot);
      each(l.rows - j, [&](int below) {
        l(j + below, j) *= reciprocal;
        if (below == 0) reciprocals[j] = reciprocal;
      });
    }
    return l.cols;
  }

  // Overwrites X with G⁻¹X. Each entry is divided by its pivot only once the others have used it.
  __device__ void solve(Columns x) const {
    const int n = l.rows;
    eachByTeam(x.cols, [&](int c, Team team) {
      double *column = x.column(c);
      const auto divide = [&](int i) { column[i] *= reciprocals[i]; };
      for (int j = 0; j < n - 1; j++)
        team.each(n - j - 1, [&](int below) { column[j + 1 + below] -= l(j + 1 + below, j) * (column[j] * reciprocals[j]); });
      team.each(n, divide);
      for (int j = n - 1; j > 0; j--) team.each(j, [&](int i) { column[i] -= l(j, i) * (column[j] * reciprocals[j]); });
      team.each(n, divide);
    });
  }
};

// kernels.powerRounds.
constexpr int powerRounds = 3;

// Estimates from below the square root of the norm of a symmetric operator, by power
// iteration. apply overwrites the column x with its image.
template <class Apply> __device__ double growth(Columns x, int rounds, Apply apply) {
  // The first entries are unrelated, and none is small.
  each(x.rows, [&](int i) {
    unsigned bits = (i + 1) * 0x9E3779B9u;
    bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    x.data[i] = (bits >> 31 ? -1 : 1) * (0.25 + (bits >> 8 & 0xFFFF) * 0x1p-16);
  });
  double length = sqrt(warp().dot(x.rows, x.data, x.data));
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    const double scale = 1 / length;
    each(x.rows, [&](int i) { x.data[i] *= scale; });
    apply();
    length = sqrt(warp().dot(x.rows, x.data, x.data));
  }
  return sqrt(length);
}

// kernels.TriangleNorms, for the lower triangle of each member. norms has a pair for each.
BLOCK_KERNEL small_norms(ROOM_PARAMETERS, Index n, Index rounds, VIEW_PARAMETERS(given), Address norms) {
  ROOM;
  MEMBER(given, n, n);
  const Triangle t(room, n);
  const Columns x = room.matrix(n, 1, n);
  double *halfway = room.vector(n);
  given.eachEntry([&](int i, int j) { t.l(i, j) = i >= j ? given(i, j) : 0; });
  // At a size near 1, the squares of G·x and G⁻¹x stay in range.
  const double unit = binade(warp().most(n, [&](int j) { return fabs(t.l(j, j)); }));
  given.eachEntry([&](int i, int j) { t.l(i, j) /= unit; });
  each(n, [&](int j) { t.reciprocals[j] = 1 / t.l(j, j); });

  const double largest = growth(x, powerRounds, [&] {
    eachByTeam(n, [&](int j, Team team) {
      const double entry = team.dot(n, t.l.column(j), x.data);
      team.once([&] { halfway[j] = entry; });
    });
    eachByTeam(n, [&](int i, Team team) {
      const double entry = team.sum(i + 1, [&](int j) { return t.l(i, j) * halfway[j]; });
      team.once([&] { x.data[i] = entry; });
    });
  });
  const double inverted = growth(x, rounds, [&] { t.solve(x); });
  once([&] {
    element<double>(norms, 2 * Index(blockIdx.x)) = largest * unit;
    element<double>(norms, 2 * Index(blockIdx.x) + 1) = inverted / unit;
  });
}
