// The panels of a Cholesky factorisation that is too large for one block of threads.
#pragma once
#include "triangle.cuh"

// Each of a member's blocks factors the n×n tile at the top of the panel, and carries its own share of the rows under it.
// The first block writes the tile's L to lower, and its Z to inverse unless the address of that is 0. The carried rows
// go back to the panel, and the first `copied` of them go to lower too.
STRIP_KERNEL small_cholesky(ROOM_PARAMETERS, Index n, Index under, Index copied, Index groups, Index share,
                            VIEW_PARAMETERS(panel), VIEW_PARAMETERS(lower), VIEW_PARAMETERS(inverse)) {
  SHARED_ROOM;
  VIEW(panel);
  VIEW(lower);
  VIEW(inverse);
  const int k = blockIdx.x / int(groups), skipped = blockIdx.x % int(groups) * share;
  const auto shareOf = [&](int count) { return count < skipped ? 0 : count - skipped < share ? count - skipped : share; };
  const Member tile(panel, k, n, n), l(lower, k, n, n), z(inverse, k, n, n);
  const Member carried = tile.rowRange(n + skipped, shareOf(under)), copy = l.rowRange(n + skipped, shareOf(copied));

  const Triangle t(room, n, carried.rows);
  tile.read(inLower, [&](int i, int j, double entry) { t.both(i, j) = entry; });
  carried.readInto(t.carried);
  t.factor();
  carried.write(anywhere, t.carried);
  copy.write(anywhere, t.carried);
  if (skipped > 0) return;
  l.write(inLower, [&](int i, int j) { return *(i == j ? &t.pivots[j] : &t.both(i, j)); });
  if (inverseBase) z.write(inUpper, t.both);
}
