// The QR factorisation of a small member, in float64.
#pragma once
#include "block.cuh"

// A member is scaled until its largest entry is near 2²²⁰, and a column below 2⁻²²⁰ then counts as zero.
// A product of two squared lengths can neither overflow nor underflow.
constexpr double scaledSize = 0x1p220, negligible = 0x1p-220;

// A·P = Q·R for an m×n A, m ≥ n, with Q = H₀·H₁⋯ and Hⱼ = I + weightⱼ·vⱼ·vⱼᵀ.
struct Householder {
  Columns a;        // A; then the vⱼ from the diagonal down, and R above it; then Q
  double *diagonal; // of R
  double *weights;
  double *squares; // the squared length of what is left of each column
  double *origins; // the column of A that each was
  double unit;     // the binade of the member's largest entry

  static constexpr int vectors = 4;

  __device__ Householder(Room &room, int m, int n, int leading)
      : a(room.matrix(m, n, leading)), diagonal(room.vector(n)), weights(room.vector(n)), squares(room.vector(n)),
        origins(room.vector(n)) {}

  // Takes a scaled copy of the member. It returns false unless that is finite.
  __device__ bool load(const Member &given) {
    given.readInto(a);
    eachByTeam(a.cols, [&](int j, Team team) {
      const double largest = team.most(a.rows, [&](int i) { return fabs(a(i, j)); });
      team.once([&] { weights[j] = largest; });
    });
    unit = binade(warp().most(a.cols, [&](int j) { return weights[j]; }));
    if (isnan(unit)) return false;
    const double divisor = unit == 0 ? 1 : unit;
    eachByTeam(a.cols, [&](int j, Team team) {
      team.each(a.rows, [&](int i) { a(i, j) = a(i, j) / divisor * scaledSize; });
      const double square = team.dot(a.rows, a.column(j), a.column(j));
      team.once([&] { squares[j] = square, origins[j] = j; });
    });
    return true;
  }

  __device__ double unscaled(double value) const { return value / scaledSize * unit; }

  __device__ void factor(bool pivoting) const {
    for (int j = 0; j < a.cols; j++) {
      if (pivoting) bringLongestTo(j);
      once([&] { makeReflector(j); });
      eachByTeam(a.cols - j - 1, [&](int later, Team team) {
        const int c = j + 1 + later;
        reflect(team, j, c);
        const double *left = a.column(c) + j + 1;
        const double square = team.dot(a.rows - j - 1, left, left);
        team.once([&] { squares[c] = square; });
      });
    }
  }

  __device__ double r(int i, int j) const { return i < j ? a(i, j) : i == j ? diagonal[j] : 0; }

  // Overwrites the factors with Q.
  __device__ void formQ() const {
    for (int j = a.cols - 1; j >= 0; j--) {
      eachByTeam(a.cols - j - 1, [&](int later, Team team) { reflect(team, j, j + 1 + later); });
      const double share = weights[j] * a(j, j);
      each(a.rows, [&](int i) { a(i, j) = i < j ? 0 : (i == j) + share * a(i, j); });
    }
  }

private:
  __device__ void bringLongestTo(int j) const {
    int longest = j;
    for (int c = j + 1; c < a.cols; c++)
      if (squares[c] > squares[longest]) longest = c;
    const auto swap = [](double &x, double &y) {
      const double kept = x;
      x = y;
      y = kept;
    };
    each(a.rows, [&](int i) {
      swap(a(i, j), a(i, longest));
      if (i > 0) return;
      swap(squares[j], squares[longest]);
      swap(origins[j], origins[longest]);
    });
  }

  __device__ void makeReflector(int j) const {
    const double length = sqrt(squares[j]), first = a(j, j);
    if (length < negligible || j == a.rows - 1) {
      diagonal[j] = first;
      weights[j] = 0;
      return;
    }
    diagonal[j] = -copysign(length, first);
    a(j, j) = first - diagonal[j];
    weights[j] = 1 / (diagonal[j] * a(j, j));
  }

  // Applies Hⱼ to column c.
  __device__ void reflect(Team team, int j, int c) const {
    const double *v = a.column(j) + j;
    double *x = a.column(c) + j;
    const double share = weights[j] * team.dot(a.rows - j, v, x);
    team.each(a.rows - j, [&](int i) { x[i] = fma(share, v[i], x[i]); });
  }
};

// Sets R, and Q unless its address is 0. Both are NaN for a member that is not finite.
BLOCK_KERNEL small_qr(ROOM_PARAMETERS, Index m, Index n, Index leading, VIEW_PARAMETERS(a), VIEW_PARAMETERS(q),
                      VIEW_PARAMETERS(r)) {
  ROOM;
  MEMBER(a, m, n);
  MEMBER(q, m, n);
  MEMBER(r, n, n);
  Householder qr(room, m, n, leading);
  const bool finite = qr.load(a);
  if (finite) qr.factor(false);
  r.eachEntry([&](int i, int j) { r.set(i, j, finite ? qr.unscaled(qr.r(i, j)) : nan("")); });
  if (!qBase) return;
  if (finite) qr.formQ();
  q.eachEntry([&](int i, int j) { q.set(i, j, finite ? qr.a(i, j) : nan("")); });
}
