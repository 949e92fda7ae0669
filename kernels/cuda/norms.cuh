// Estimates of the norms of triangles and of their inverses, from below, by power iteration.
#pragma once
#include "triangle.cuh"

// kernels.powerRounds.
constexpr int powerRounds = 3;

// The entries of a first vector are unrelated, and none is small.
__device__ inline double firstEntry(unsigned i) {
  unsigned bits = (i + 1) * 0x9E3779B9u;
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return (bits >> 31 ? -1 : 1) * (0.25 + (bits >> 8 & 0xFFFF) * 0x1p-16);
}

// Returns the square root of the norm of a symmetric operator. apply overwrites the column x with its image.
template <class Apply> __device__ double growth(Columns x, int rounds, Apply apply) {
  each(x.rows, [&](int i) { x.data[i] = firstEntry(i); });
  double square = warp().dot(x.rows, x.data, x.data);
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    const double scale = rsqrt(square);
    each(x.rows, [&](int i) { x.data[i] *= scale; });
    apply();
    square = warp().dot(x.rows, x.data, x.data);
  }
  return sqrt(sqrt(square));
}

// kernels.TriangleNorms, for the lower triangle of each member. norms has a pair for each.
STRIP_KERNEL small_norms(ROOM_PARAMETERS, Index n, Index rounds, VIEW_PARAMETERS(given), Address norms) {
  SHARED_ROOM;
  MEMBER(given, n, n);
  const Triangle t(room, n);
  const Columns x = t.columns(room, 1), halfway = t.columns(room, 1);
  // At a size near 1, the squares of G·x and G⁻¹x stay in range.
  const double unit = binade(warp().most(n, [&](int j) { return fabs(given(j, j)); }));
  given.read(inLower, [&](int i, int j, double entry) { (i == j ? t.pivots[j] : t.both(i, j)) = entry / unit; });
  t.invert();

  const double largest = growth(x, powerRounds, [&] {
    t.multiply<Triangle::LT>(x, halfway);
    t.multiply<Triangle::L>(halfway, x);
  });
  const double inverted = growth(x, rounds, [&] { t.solveRoughly(x, halfway); });
  once([&] {
    element<double>(norms, 2 * Index(blockIdx.x)) = largest * unit;
    element<double>(norms, 2 * Index(blockIdx.x) + 1) = inverted / unit;
  });
}

// A large triangle takes a launch for each product, with several vectors. A block of threads finds a band of their images.
constexpr int probeVectors = 4, bandRows = 32, rowSlices = 16;

struct alignas(16) Probes {
  double entries[probeVectors];
};

// Sets each column y of a member of images to M·x/|x|, where x is that column of probes. Their members lie by rows, and
// they have two for each of L: one for M = L and one for M = Z, or for their transposes. All are in float64,
// and L and Z have their zeros.
STRIP_KERNEL small_power(ROOM_PARAMETERS, Index order, Index transposed, VIEW_PARAMETERS(l), VIEW_PARAMETERS(z),
                         Address probes, Index probesApart, Address images) {
  SHARED_ROOM;
  VIEW(l);
  VIEW(z);
  const int n = order, bands = (n + bandRows - 1) / bandRows, k = blockIdx.x / bands, top = blockIdx.x % bands * bandRows;
  const bool ofZ = k % 2, upper = ofZ != bool(transposed);
  const Member stored(ofZ ? z : l, k / 2, n, n);
  const View m = transposed ? stored.transposed().view : stored.view;
  const auto probe = [&](int j) -> const Probes & { return element<Probes>(probes, k * probesApart + j); };

  // Each row is cut into interleaved slices, so that neighbouring threads read neighbouring entries.
  const Columns sums = room.matrix(rowSlices, bandRows * probeVectors, rowSlices + 1);
  each(rowSlices * bandRows, [&](int at) {
    const int row = transposed ? at % bandRows : at / rowSlices, slice = transposed ? at / bandRows : at % rowSlices;
    const int i = top + row, lo = upper ? top : 0, hi = upper || top + bandRows > n ? n : top + bandRows;
    Probes totals{};
#pragma unroll 8
    for (int j = lo + slice; j < (i < n ? hi : 0); j += rowSlices) {
      const double entry = element<double>(m.base, m.offset(0, i, j));
      const Probes x = probe(j);
#pragma unroll
      for (int v = 0; v < probeVectors; v++) totals.entries[v] = fma(entry, x.entries[v], totals.entries[v]);
    }
#pragma unroll
    for (int v = 0; v < probeVectors; v++) sums(slice, row * probeVectors + v) = totals.entries[v];
  });

  constexpr int parts = 16; // of each sum of squares
  const Columns squares = room.matrix(parts, probeVectors, parts + 1);
  eachByTeam(parts * probeVectors, [&](int at, Team team) {
    const int part = at / probeVectors, v = at % probeVectors;
    const double square = team.sum((n - part + parts - 1) / parts, [&](int p) {
      const double entry = probe(p * parts + part).entries[v];
      return entry * entry;
    });
    team.once([&] { squares(part, v) = square; });
  });
  eachByTeam(bandRows * probeVectors, [&](int at, Team team) {
    const int i = top + at / probeVectors, v = at % probeVectors;
    const double total = team.sum(rowSlices, [&](int slice) { return sums(slice, at); });
    const double square = team.sum(parts, [&](int part) { return squares(part, v); });
    team.each(i < n, [&](int) { element<Probes>(images, Index(k) * n + i).entries[v] = total * rsqrt(square); });
  });
}
