// Forward substitution with a small triangle, in float64. Each warp keeps a column of X in its
// registers, so a row costs one exchange among its lanes and no barrier.
#pragma once
#include "block.cuh"

constexpr int largestTriangle = 128;

// The lower triangle of order n, column after column with no gaps.
struct PackedTriangle {
  double *data;
  int n;

  __device__ double &operator()(int i, int j) const { return data[j * (2 * n - j - 1) / 2 + i]; }

  // Each thread reads several entries before it stores any, so that their latencies overlap. n ≤ 2^shift.
  __device__ void load(const Member &given) const {
    constexpr int together = 8;
    const int shift = 32 - __clz(n - 1), stride = ((n << shift) + together - 1) / together;
    const bool byRows = given.liesByRows();
    each(stride, [&](int first) {
      double entries[together];
      const auto eachOwn = [&](auto visit) {
#pragma unroll
        for (int own = 0; own < together; own++) {
          const int at = first + own * stride, line = at >> shift, place = at - (line << shift);
          const int i = byRows ? line : place, j = byRows ? place : line;
          if (j <= i && i < n) visit(entries[own], i, j);
        }
      };
      eachOwn([&](double &entry, int i, int j) { entry = given(i, j); });
      eachOwn([&](double &entry, int i, int j) { (*this)(i, j) = entry; });
    });
  }
};

// Overwrites column c of X. Lane p holds its rows p, p + warpLanes, and so on, a slot to each.
__device__ inline void substitute(const PackedTriangle &l, const double *reciprocals, const Member &x, int c) {
  const int lane = warp().lane, slots = largestTriangle / warpLanes;
  double own[largestTriangle / fewestLanes];
#pragma unroll
  for (int slot = 0; slot < slots; slot++) {
    const int i = slot * warpLanes + lane;
    own[slot] = i < l.n ? x(i, c) : 0;
  }
#pragma unroll
  for (int slot = 0; slot < slots; slot++) {
#pragma unroll 2
    for (int holder = 0; holder < warpLanes; holder++) {
      const int j = slot * warpLanes + holder;
      if (j >= l.n) break;
      const double solved = broadcast(own[slot], holder) * reciprocals[j];
      if (lane == holder) own[slot] = solved;
#pragma unroll
      for (int later = slot; later < slots; later++) {
        const int i = later * warpLanes + lane;
        if (j < i && i < l.n) own[later] = fma(-l(i, j), solved, own[later]);
      }
    }
  }
#pragma unroll
  for (int slot = 0; slot < slots; slot++) {
    const int i = slot * warpLanes + lane;
    if (i < l.n) x.set(i, c, own[slot]);
  }
}

// Overwrites X with L⁻¹X. A member's columns are shared among groups of blocks, which take width each.
BLOCK_KERNEL small_solve(ROOM_PARAMETERS, Index n, Index cols, Index groups, Index width, VIEW_PARAMETERS(l),
                         VIEW_PARAMETERS(x)) {
  ROOM;
  VIEW(l);
  VIEW(x);
  const int k = blockIdx.x / int(groups), first = blockIdx.x % int(groups) * width;
  const PackedTriangle triangle{room.vector(n * (n + 1) / 2), int(n)};
  double *reciprocals = room.vector(n);
  triangle.load(Member(l, k, n, n));
  each(n, [&](int j) { reciprocals[j] = 1 / triangle(j, j); });
  const int last = first + width < cols ? first + width : cols;
  for (int c = first + threadIdx.x / warpLanes; c < last; c += blockDim.x / warpLanes)
    substitute(triangle, reciprocals, Member(x, k, n, cols), c);
}
