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
};

// Overwrites column c of X. Lane p holds its rows p, p + warpLanes, and so on, a slot to each.
// They are divided by their pivots only at the end. Those past the last row take whatever lies there, and are never used.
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
    const int top = slot * warpLanes, holders = l.n - top < warpLanes ? l.n - top : warpLanes;
#pragma unroll 8
    for (int holder = 0; holder < holders; holder++) {
      const double solved = broadcast(own[slot], holder) * reciprocals[top + holder];
      const double *column = &l(lane, top + holder);
      const double changed = fma(-column[top], solved, own[slot]);
      own[slot] = lane > holder ? changed : own[slot];
#pragma unroll
      for (int later = slot + 1; later < slots; later++) own[later] = fma(-column[later * warpLanes], solved, own[later]);
    }
  }
#pragma unroll
  for (int slot = 0; slot < slots; slot++) {
    const int i = slot * warpLanes + lane;
    if (i < l.n) x.set(i, c, own[slot] * reciprocals[i]);
  }
}

// Overwrites X with L⁻¹X. A member's columns are shared among groups of blocks, which take width each.
BLOCK_KERNEL small_solve(ROOM_PARAMETERS, Index n, Index cols, Index groups, Index width, VIEW_PARAMETERS(l),
                         VIEW_PARAMETERS(x)) {
  SHARED_ROOM;
  VIEW(l);
  VIEW(x);
  const int k = blockIdx.x / int(groups), first = blockIdx.x % int(groups) * width;
  const PackedTriangle triangle{room.vector(n * (n + 1) / 2 + largestTriangle), int(n)};
  double *reciprocals = room.vector(n);
  Member(l, k, n, n).read(inLower, [&](int i, int j, double entry) { triangle(i, j) = entry; });
  each(n, [&](int j) { reciprocals[j] = 1 / triangle(j, j); });
  const int last = first + width < cols ? first + width : cols;
  for (int c = first + threadIdx.x / warpLanes; c < last; c += blockDim.x / warpLanes)
    substitute(triangle, reciprocals, Member(x, k, n, cols), c);
}
