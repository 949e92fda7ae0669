// The ridge of a member with a few unknowns or samples, by one thread that keeps G in its registers.
#pragma once
#include "entries.cuh"
#include "norms.cuh"
#include "ridge_plan.cuh"

// Registers have no addresses, so every loop over them is unrolled.
#define EACH_TINY(j) _Pragma("unroll") for (int j = 0; j < order; j++)

template <int order> struct TinyVector {
  double entries[order] = {};

  __device__ double &operator[](int j) { return entries[j]; }
  __device__ double operator[](int j) const { return entries[j]; }

  __device__ void add(double factor, const TinyVector &other) { EACH_TINY(j) entries[j] = fma(factor, other[j], entries[j]); }

  __device__ double dot(const TinyVector &other) const {
    double total = 0;
    EACH_TINY(j) total = fma(entries[j], other[j], total);
    return total;
  }
};

// T is the tall one of A and Aᵀ, so G = TᵀT. Up to the order, G is padded with the identity and vectors with zeros.
template <int order> struct TinyRidge {
  using Vector = TinyVector<order>;

  Member t, b, x;
  bool tall;
  RidgePlan plan;
  double lower[order][order]; // of G + λI; then of L, with reciprocals on the diagonal
  Vector lengths;             // the diagonal of G
  RidgeEstimate found;

  __device__ RidgeEstimate solve() {
    formGram();
    const bool worthwhile = estimate();
    const bool refines = worthwhile && plan.refines(found);
    if (refines) estimateOnUnitColumns();
    const int steps = refines ? plan.refinements(found, t.cols) : 0;
    found.leastTarget = found.largestTarget = 1;
#pragma unroll 1
    for (int c = 0; c < x.cols; c++) {
      const Vector right = takeTarget(c);
      if (worthwhile) solveTarget(c, right, steps);
    }
    return found;
  }

private:
  // Y is kept as a first solution and the sum of its corrections. The rounding of
  // T·first is then the same in every step, and so is corrected with the rest.
  struct Solution {
    Vector first, correction;
  };

  __device__ bool inverts() const { return b.view.base == 0; }
  __device__ double target(int i, int c) const { return inverts() ? i == c : b(i, c); }

  template <class Entry> __device__ Vector rowAs(int p) const {
    const Address start = t.rowRange(p, 1).view.base;
    Vector row; // read with no branch, so that the waits overlap
    EACH_TINY(j) row[j] = keptIf(j < t.cols, element<Entry>(start, (j < t.cols ? j : 0) * t.view.colStride));
    return row;
  }

  template <class Entry, class Turn> __device__ void eachRowAs(Turn turn) const {
#pragma unroll 1
    for (int p = 0; p < t.rows; p++) turn(p, rowAs<Entry>(p));
  }

  // NVRTC 12.1 never finishes if the precision is chosen inside the loop.
  template <class Turn> __device__ void eachRow(Turn turn) const {
    if (t.view.single)
      eachRowAs<float>(turn);
    else
      eachRowAs<double>(turn);
  }

  __device__ void formGram() {
    eachRow([&](int, const Vector &row) { EACH_TINY(i) EACH_TINY(j) if (j <= i) lower[i][j] = fma(row[i], row[j], lower[i][j]); });
    EACH_TINY(j) {
      lengths[j] = lower[j][j];
      lower[j][j] = j < t.cols ? lengths[j] + plan.lambda : 1;
    }
  }

  // Fills what is found before any solve, and reports whether one is worthwhile.
  __device__ bool estimate() {
    found.leastSquare = lower[0][0];
    EACH_TINY(j) if (j < t.cols) {
      found.squares += lengths[j];
      found.largestSquare = greater(found.largestSquare, lower[j][j]);
      found.leastSquare = lesser(found.leastSquare, lower[j][j]);
    }
    found.largest = growth([&](Vector &v) { v = timesGram(v); });
    factor();
    const double inverted = growth([&](Vector &v) { substitute(v); });
    if (!(found.largest * inverted * plan.faintBelow < 1)) countFaintPivots();
    if (!(inverted > 0)) return false;
    found.smallest = 1 / inverted;
    return !plan.givesUp(found);
  }

  // As growth in norms.cuh.
  template <class Apply> __device__ double growth(Apply apply) const {
    Vector probe;
    EACH_TINY(j) probe[j] = j < t.cols ? firstEntry(j) : 0;
#pragma unroll 1
    for (int round = 0; round < powerRounds; round++) {
      const double scale = rsqrt(probe.dot(probe));
      EACH_TINY(j) probe[j] *= scale;
      apply(probe);
    }
    return sqrt(sqrt(probe.dot(probe)));
  }

  __device__ Vector timesGram(const Vector &v) const {
    Vector image;
    EACH_TINY(i) EACH_TINY(j) image[i] = fma(j <= i ? lower[i][j] : lower[j][i], v[j], image[i]);
    return image;
  }

  // From a pivot that is not positive and finite, all the rest are NaN.
  __device__ void factor() {
    EACH_TINY(j) {
      lower[j][j] = quickRsqrt(lower[j][j]);
      EACH_TINY(i) if (i > j) {
        lower[i][j] *= lower[j][j];
        EACH_TINY(p) if (j < p && p <= i) lower[i][p] = fma(-lower[i][j], lower[p][j], lower[i][p]);
      }
    }
  }

  // Overwrites v with (L·Lᵀ)⁻¹v.
  __device__ void substitute(Vector &v) const {
    EACH_TINY(j) {
      v[j] *= lower[j][j];
      EACH_TINY(i) if (i > j) v[i] = fma(-lower[i][j], v[j], v[i]);
    }
    EACH_TINY(fromEnd) {
      const int i = order - 1 - fromEnd;
      v[i] *= lower[i][i];
      EACH_TINY(j) if (j < i) v[j] = fma(-lower[i][j], v[i], v[j]);
    }
  }

  __device__ void countFaintPivots() {
    EACH_TINY(j) found.faintPivots += j < t.cols && plan.isFaint(1 / lower[j][j], lengths[j] + plan.lambda);
  }

  // Repeats the inverse iteration on D⁻¹·(G + λI)·D⁻¹, where D² is the diagonal.
  __device__ void estimateOnUnitColumns() {
    Vector units;
    EACH_TINY(j) units[j] = sqrt(lengths[j] + plan.lambda);
    const double inverted = growth([&](Vector &v) {
      EACH_TINY(j) v[j] *= units[j];
      substitute(v);
      EACH_TINY(j) v[j] *= units[j];
    });
    if (inverted > 0) found.unitSmallest = 1 / inverted;
  }

  // Returns column c of a wide member's B.
  __device__ Vector shortTarget(int c) const {
    Vector column;
    EACH_TINY(i) column[i] = i < t.cols ? target(i, c) : 0;
    return column;
  }

  // Measures target c, and returns its column of R.
  __device__ Vector takeTarget(int c) {
    Vector right;
    double largest = 0;
    if (tall) {
      eachRow([&](int p, const Vector &row) {
        const double entry = b(p, c);
        right.add(entry, row);
        largest = greater(largest, fabs(entry));
      });
    } else {
      right = shortTarget(c);
      EACH_TINY(i) largest = greater(largest, fabs(right[i]));
    }
    if (largest != 0) {
      found.largestTarget = greater(found.largestTarget, largest);
      found.leastTarget = lesser(found.leastTarget, largest);
    }
    return right;
  }

  __device__ void solveTarget(int c, const Vector &right, int steps) {
    Solution y{right, {}};
    substitute(y.first);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
      Vector change = tall ? crossedRest(c, y) : shortRest(c, y);
      change.add(-plan.lambda, y.first);
      change.add(-plan.lambda, y.correction);
      substitute(change);
      y.correction.add(1, change);
    }
    if (tall) {
      EACH_TINY(j) if (j < t.cols) x.set(j, c, y.first[j] + y.correction[j]);
    } else {
      eachRow([&](int p, const Vector &row) { x.set(p, c, times(row, y)); });
    }
    if (plan.wantsMisfit(found)) found.misfit = greater(found.misfit, tall ? tallMisfit(c, y) : wideMisfit(c, y));
  }

  __device__ static double times(const Vector &row, const Solution &y) { return row.dot(y.first) + row.dot(y.correction); }

  // Returns Aᵀ(b − Ax) for a tall A.
  __device__ Vector crossedRest(int c, const Solution &y) const {
    Vector crossed;
    eachRow([&](int p, const Vector &row) { crossed.add(b(p, c) - times(row, y), row); });
    return crossed;
  }

  // Returns b − Ax for a wide A.
  __device__ Vector shortRest(int c, const Solution &y) const {
    Vector rest = shortTarget(c);
    eachRow([&](int, const Vector &row) { rest.add(-times(row, y), row); });
    return rest;
  }

  __device__ double tallMisfit(int c, const Solution &y) const {
    double residual = 0, weighed = 0, longest = 0;
    eachRow([&](int p, const Vector &row) { residual += square(b(p, c) - times(row, y)); });
    EACH_TINY(j) {
      weighed += lengths[j] * square(y.first[j] + y.correction[j]);
      longest = greater(longest, lengths[j]);
    }
    return misfitOf(residual, weighed, longest);
  }

  __device__ double wideMisfit(int c, const Solution &y) const {
    double weighed = 0, longest = 0;
    eachRow([&](int, const Vector &row) {
      weighed += row.dot(row) * square(times(row, y));
      longest = greater(longest, row.dot(row));
    });
    const Vector rest = shortRest(c, y);
    return misfitOf(rest.dot(rest), weighed, longest);
  }
};

// As small_ridge, for a shorter side of up to 8. X may be in either precision.
extern "C" __global__ void tiny_ridge(Index batch, Index, Index, Index rows, Index cols, Index targets, VIEW_PARAMETERS(a),
                                      VIEW_PARAMETERS(b), VIEW_PARAMETERS(x), PLAN_PARAMETERS, Address estimates) {
  VIEW(a);
  VIEW(b);
  VIEW(x);
  PLAN;
  const bool tall = bBase != 0 && rows >= cols;
  GRID_LOOP(k, batch, z) GRID_LOOP(onlyRow, 1, y) {
    const Member design(a, k, rows, cols), right(b, k, rows, targets), solution(x, k, cols, targets);
    const Member t = tall ? design : design.transposed();
    RidgeEstimate &found = element<RidgeEstimate>(estimates, k);
    if (t.cols <= 4)
      found = TinyRidge<4>{t, right, solution, tall, plan, {}, {}, {}}.solve();
    else
      found = TinyRidge<8>{t, right, solution, tall, plan, {}, {}, {}}.solve();
  }
}
