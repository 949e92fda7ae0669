// The Cholesky factor of a small matrix, with its inverse.
#pragma once
#include "block.cuh"

// A thread holds a strip of so many entries of one row in its registers.
constexpr int stripWidth = 8;

// Two entries that are read at once.
struct alignas(16) Pair {
  double even, odd;
};

__device__ inline Pair pairAt(const double *even) { return *reinterpret_cast<const Pair *>(even); }

#define EACH_IN_STRIP(c) _Pragma("unroll") for (int c = 0; c < stripWidth; c++)

// The lower triangle L of G = L·Lᵀ and the upper triangle Z = L⁻ᵀ, in one square. The rows of Z are those that
// the identity would become if it stood under G, so each row of the square costs the same. Any further
// rows B are carried along in the same way, and become B·L⁻ᵀ.
struct Triangle {
  Columns both;   // L below the diagonal, and Z on and above it
  double *pivots; // the diagonal of L
  Columns corner; // the strip's part of the diagonal, which every thread reads
  Columns carried;

  // The square is padded with the identity to whole strips. Its columns are an odd number of pairs apart, so a
  // room must give its Triangle first.
  __device__ Triangle(Room &room, int n, int under = 0) : padded((n + stripWidth - 1) / stripWidth * stripWidth) {
    const int leading = (padded + under + 1) / 2 * 2 | 2;
    both = {room.vector(leading * padded), n, n, leading};
    carried = {both.data + padded, under, n, leading};
    corner = room.matrix(stripWidth, stripWidth, stripWidth);
    pivots = room.vector(padded);
    if (n == padded) return;
    each(padded + under, [&](int i) {
      for (int j = n <= i && i < padded ? 0 : n; j < padded; j++) both(i, j) = i == j;
      if (i < padded) pivots[i] = 1;
    });
  }

  // Takes G from the lower triangle. From a pivot that is not positive and finite, all the rest are NaN.
  __device__ void factor() const {
    for (int first = 0; first < padded; first += stripWidth) {
      each(padded + carried.rows, [&](int i) { update(i, first); });
      each(padded + carried.rows, [&](int i) { divide(i, first); });
    }
  }

  // Takes L from below the diagonal, and from the pivots.
  __device__ void invert() const {
    for (int first = 0; first < padded; first += stripWidth) {
      each(first, [&](int i) { update(i, first); });
      each(first + stripWidth, [&](int i) {
        double strip[stripWidth];
        EACH_IN_STRIP(c) strip[c] = i < first ? both(i, first + c) : i == first + c;
        EACH_IN_STRIP(c) {
          EACH_IN_STRIP(p) if (p < c) strip[c] = fma(-strip[p], both(first + c, first + p), strip[c]);
          strip[c] *= 1 / pivots[first + c];
        }
        EACH_IN_STRIP(c) if (first + c >= i) both(i, first + c) = strip[c];
      });
    }
  }

  // Returns room for columns that the products below can take, padded with zeros. They must follow the Triangle in the room.
  __device__ Columns columns(Room &room, int count) const {
    const Columns x = room.matrix(both.cols, count, padded);
    if (x.rows < padded) each(count * stripWidth, [&](int at) { x(padded - 1 - at % stripWidth, at / stripWidth) = 0; });
    return x;
  }

  // The matrices that the square holds. Before factor, that is all of G.
  enum Factor { G, L, LT, Z, ZT };

  // A step that sets Y = M·X, or adds sign·M·X to Y. A turn is one row of a group of columns.
  template <Factor m, int sign = 0, int group = 1> __device__ void multiply(Columns x, Columns y) const {
    const int n = both.cols;
    each((x.cols + group - 1) / group * n, [&](int at) {
      const int left = x.cols <= group ? 0 : unsigned(at) / n * group, i = at - left / group * n;
      const int lo = m == Z ? i : m == LT ? i + 1 : 0, hi = m == L ? i : m == ZT ? i + 1 : n;
      const auto inside = [&](int p) { return m == G || (m == Z || m == LT ? p >= lo : p < hi); };
      const double *columns[group];
      double totals[group][2] = {}; // of the even terms and the odd, which need not wait for each other
#pragma unroll
      for (int c = 0; c < group; c++) columns[c] = x.column(left + c < x.cols ? left + c : left);
#pragma unroll 1
      for (int first = lo & -stripWidth; first < hi; first += stripWidth) {
#pragma unroll
        for (int pair = 0; pair < stripWidth; pair += 2) {
          const int p = first + pair;
          const Pair stored = m == LT || m == ZT ? pairAt(&both(p, i)) : Pair{both(i, p), both(i, p + 1)};
          const Pair own{keptIf(inside(p), stored.even), keptIf(inside(p + 1), stored.odd)};
#pragma unroll
          for (int c = 0; c < group; c++) {
            const Pair other = pairAt(columns[c] + p);
            totals[c][0] = fma(own.even, other.even, totals[c][0]);
            totals[c][1] = fma(own.odd, other.odd, totals[c][1]);
          }
        }
      }
#pragma unroll
      for (int c = 0; c < group; c++) {
        double total = totals[c][0] + totals[c][1];
        if (m == L || m == LT) total = fma(pivots[i], columns[c][i], total);
        if (left + c < x.cols) y(i, left + c) = sign == 0 ? total : fma(sign, total, y(i, left + c));
      }
    });
  }

  // Overwrites one column with Z·Zᵀ·x, which is near enough to G⁻¹x for an estimate.
  __device__ void solveRoughly(Columns x, Columns spare) const {
    multiply<ZT>(x, spare);
    multiply<Z>(spare, x);
  }

  // Overwrites X with G⁻¹X. Zᵀ is a good inverse of L only from the right, so Y = Zᵀ·X is corrected once.
  template <int group> __device__ void solve(Columns x, Columns y) const {
    multiply<ZT, 0, group>(x, y);
    multiply<L, -1, group>(y, x);
    multiply<ZT, +1, group>(x, y);
    multiply<Z, 0, group>(y, x);
  }

private:
  int padded; // the order

  __device__ static bool inCorner(int i, int first) { return unsigned(i - first) < stripWidth; }

  // Takes the share of the earlier columns from a strip of row i.
  __device__ void update(int i, int first) const {
    const bool ofInverse = i < first;
    double strip[stripWidth];
    EACH_IN_STRIP(c) strip[c] = ofInverse ? 0 : both(i, first + c);
    // The threads of a warp start together, so that they read the same entries of the corner's rows.
    const int nonzero = ofInverse ? i : 0, start = (i | 31) < first ? i & ~31 : 0;
#pragma unroll 1
    for (int earlier = start; earlier < first; earlier += stripWidth) {
      EACH_IN_STRIP(p) {
        const double own = keptIf(earlier + p >= nonzero, both(i, earlier + p));
#pragma unroll
        for (int c = 0; c < stripWidth; c += 2) {
          const Pair other = pairAt(&both(first + c, earlier + p));
          strip[c] = fma(-own, other.even, strip[c]);
          strip[c + 1] = fma(-own, other.odd, strip[c + 1]);
        }
      }
    }
    double *const place = inCorner(i, first) ? &corner(i - first, 0) : &both(i, first);
    const int apart = inCorner(i, first) ? corner.leading : both.leading;
    EACH_IN_STRIP(c) place[c * apart] = strip[c];
  }

  // Divides a strip of row i by the corner's factor. Each thread finds that for itself, sooner than it could be told.
  __device__ void divide(int i, int first) const {
    double l[stripWidth][stripWidth], strip[stripWidth];
    EACH_IN_STRIP(c) {
      EACH_IN_STRIP(r) if (r >= c) l[r][c] = r % 2 ? pairAt(&corner(r - 1, c)).odd : pairAt(&corner(r, c)).even;
      strip[c] = inCorner(i, first) ? i == first + c : both(i, first + c); // a row of Z starts here
    }
    EACH_IN_STRIP(c) {
      const double reciprocal = quickRsqrt(l[c][c]);
      strip[c] *= reciprocal;
      EACH_IN_STRIP(r) if (r >= c) l[r][c] *= reciprocal;
      EACH_IN_STRIP(r) if (r > c) {
        EACH_IN_STRIP(p) if (c < p && p <= r) l[r][p] = fma(-l[r][c], l[p][c], l[r][p]);
        strip[r] = fma(-strip[c], l[r][c], strip[r]);
      }
    }
    const int skipped = inCorner(i, first) ? i - first : 0; // the places of the corner's L
    EACH_IN_STRIP(c) if (c >= skipped) both(i, first + c) = strip[c];
    if (i != first) return;
    EACH_IN_STRIP(c) {
      pivots[first + c] = l[c][c];
      EACH_IN_STRIP(r) if (r > c) both(first + r, first + c) = l[r][c];
    }
  }
};
