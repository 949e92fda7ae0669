// kernels.SmallRidge in float64, given each member's Gram matrix G. It solves (G + λI)·Y = R, with
// G = AᵀA and X = Y if A is tall, and otherwise with G = AAᵀ and X = AᵀY.
#pragma once
#include "triangle.cuh"

// kernels.RidgePlan, with kernels.SmallRidgeRefinements.
struct RidgePlan {
  double lambda, refineAbove, giveUpAbove, contraction, misfitAbove, faintAbove, faintBelow;
  Index unitFree, mostRefinements;
};

// The part of kernels.RidgeEstimate that a GPU finds. The driver reads it field for field.
struct RidgeEstimate {
  double largest, smallest, unitSmallest, squares, leastSquare, largestSquare, leastTarget, largestTarget, misfit;
  Index faintPivots;
};

// Calls store(i, j, Σₚ term(i, j, p)) for each entry of a product.
template <class Term, class Store> __device__ void product(int rows, int cols, int inner, Term term, Store store) {
  eachByTeam(rows * cols, [&](int at, Team team) {
    const int i = at / cols, j = at % cols;
    const double total = team.sum(inner, [&](int p) { return term(i, j, p); });
    team.once([&] { store(i, j, total); });
  });
}

struct Ridge {
  Member a, b, x, rest; // rest is room for B − A·X
  bool tall;
  RidgePlan plan;
  Triangle gram;
  Columns y, change, probe;
  double *squares; // the diagonal of G + λI
  double *spare, *perTarget;
  RidgeEstimate found{};

  __device__ Ridge(Room &room, Member a, Member b, Member x, Member rest, bool tall, RidgePlan plan)
      : a(a), b(b), x(x), rest(rest), tall(tall), plan(plan), gram(room, tall ? a.cols : a.rows) {
    const int n = gram.l.rows;
    y = room.matrix(n, x.cols, n | 1);
    change = room.matrix(n, x.cols, n | 1);
    probe = room.matrix(n, 1, n);
    squares = room.vector(n);
    spare = room.vector(n);
    perTarget = room.vector(x.cols);
  }

  // Without B, X is the pseudoinverse: the solution for the identity.
  __device__ bool inverts() const { return b.view.base == 0; }
  __device__ double target(int i, int t) const { return inverts() ? i == t : b(i, t); }

  // Fills what is found before any solve, and reports whether one is worthwhile.
  __device__ bool estimate() {
    const int n = y.rows;
    found.squares = warp().sum(n, [&](int j) { return gram.l(j, j); });
    each(n, [&](int j) { squares[j] = gram.l(j, j) += plan.lambda; });
    found.largestSquare = warp().most(n, [&](int j) { return squares[j]; });
    found.leastSquare = 1 / warp().most(n, [&](int j) { return 1 / squares[j]; });
    measureTargets();
    found.largest = growth(probe, powerRounds, [&] {
      product(
          n, 1, n, [&](int i, int, int p) { return gram.l(i, p) * probe.data[p]; },
          [&](int i, int, double entry) { spare[i] = entry; });
      each(n, [&](int i) { probe.data[i] = spare[i]; });
    });

    const int pivots = gram.factor();
    const double inverted = pivots == n ? growth(probe, powerRounds, [&] { gram.solve(probe); }) : 0;
    if (pivots < n || !(found.largest * inverted * plan.faintBelow < 1)) found.faintPivots = countFaint(pivots);
    if (!(inverted > 0)) return false;
    found.smallest = 1 / inverted;
    const double size = plan.unitFree ? sqrt(found.leastSquare) : found.largest;
    return !(size > plan.giveUpAbove * found.smallest);
  }

  // Sets X, given R in y.
  __device__ void solve() {
    gram.solve(y);
    advance(y, true);
    if (!(found.largest > plan.refineAbove * found.smallest)) return;
    estimateOnUnitColumns();
    refine();
    if (plan.misfitAbove != 0 && found.unitSmallest > 0 && found.largest > plan.misfitAbove * found.smallest)
      measureMisfit();
  }

private:
  __device__ void measureTargets() {
    found.leastTarget = found.largestTarget = 1;
    if (inverts()) return;
    eachByTeam(y.cols, [&](int t, Team team) {
      const double largest = team.most(a.rows, [&](int i) { return fabs(b(i, t)); });
      team.once([&] { perTarget[t] = largest == 0 ? 1 : largest; });
    });
    found.largestTarget = greater(1, warp().most(y.cols, [&](int t) { return perTarget[t]; }));
    found.leastTarget = 1 / greater(1, warp().most(y.cols, [&](int t) { return 1 / perTarget[t]; }));
  }

  __device__ int countFaint(int pivots) const {
    return warp().sum(pivots, [&](int j) {
      const double share = gram.l(j, j) / sqrt(squares[j]);
      return plan.faintAbove < share && share < plan.faintBelow;
    });
  }

  // Adds Y to X, or AᵀY unless A is tall.
  __device__ void advance(Columns step, bool first) const {
    const auto add = [&](int j, int t, double entry) { x.set(j, t, first ? entry : x(j, t) + entry); };
    if (tall)
      x.eachEntry([&](int j, int t) { add(j, t, step(j, t)); });
    else
      product(x.rows, x.cols, a.rows, [&](int j, int t, int i) { return a(i, j) * step(i, t); }, add);
  }

  // Repeats the inverse iteration on D⁻¹·(G + λI)·D⁻¹, where D² is the diagonal.
  __device__ void estimateOnUnitColumns() {
    const auto scale = [&](int j) { probe.data[j] *= sqrt(squares[j]); };
    const double inverted = growth(probe, powerRounds, [&] {
      each(probe.rows, scale);
      gram.solve(probe);
      each(probe.rows, scale);
    });
    if (inverted > 0) found.unitSmallest = 1 / inverted;
  }

  __device__ void fillRest() const {
    product(
        rest.rows, rest.cols, a.cols, [&](int i, int t, int j) { return a(i, j) * x(j, t); },
        [&](int i, int t, double fitted) { rest.set(i, t, target(i, t) - fitted); });
  }

  // Corrects X by residuals taken on A, until it errs by about ε·κ.
  __device__ void refine() const {
    const double condition = fmin(found.largest / found.smallest, sqrt(double(y.rows)) / found.unitSmallest);
    const double contraction = plan.contraction * condition * condition;
    double excess = contraction / (0x1p-52 * condition);
    const auto setChange = [&](int j, int t, double entry) { change(j, t) = entry - plan.lambda * y(j, t); };
#pragma unroll 1
    for (int step = 0; step < plan.mostRefinements; step++) {
      fillRest();
      if (tall)
        product(y.rows, y.cols, a.rows, [&](int j, int t, int i) { return a(i, j) * rest(i, t); }, setChange);
      else
        rest.eachEntry([&](int i, int t) { setChange(i, t, rest(i, t)); });
      gram.solve(change);
      each(y.rows * y.cols, [&](int at) { y(at % y.rows, at / y.rows) += change(at % y.rows, at / y.rows); });
      advance(change, false);
      excess *= contraction;
      if (excess <= 1 || !(contraction < 1)) return;
    }
  }

  // The misfit is defined in kernels/smallmisfit.go.
  __device__ void measureMisfit() {
    fillRest();
    eachByTeam(y.cols, [&](int t, Team team) {
      const auto squaredLength = [&](int j) {
        double total = 0;
        for (int i = 0; i < a.rows; i++) total += a(i, j) * a(i, j);
        return total;
      };
      const double residual = team.sum(a.rows, [&](int i) { return rest(i, t) * rest(i, t); });
      const double weighed = team.sum(a.cols, [&](int j) { return squaredLength(j) * x(j, t) * x(j, t); });
      const double longest = team.most(a.cols, squaredLength);
      team.once([&] { perTarget[t] = residual == 0 ? 0 : sqrt(residual / (weighed / longest)); });
    });
    found.misfit = warp().most(y.cols, [&](int t) { return perTarget[t]; });
  }
};

// Sets the float64 X and the estimates. cross is AᵀB if A is tall, and otherwise its address is 0. So is B's,
// for the pseudoinverse of a wide A.
BLOCK_KERNEL small_ridge(ROOM_PARAMETERS, Index rows, Index cols, Index targets, VIEW_PARAMETERS(a), VIEW_PARAMETERS(b),
                         VIEW_PARAMETERS(x), VIEW_PARAMETERS(rest), VIEW_PARAMETERS(gram), VIEW_PARAMETERS(cross),
                         double lambda, double refineAbove, double giveUpAbove, double contraction, double misfitAbove,
                         double faintAbove, double faintBelow, Index unitFree, Index mostRefinements, Address estimates) {
  ROOM;
  const bool tall = crossBase != 0;
  const int n = tall ? cols : rows;
  MEMBER(a, rows, cols);
  MEMBER(b, rows, targets);
  MEMBER(x, cols, targets);
  MEMBER(rest, rows, targets);
  MEMBER(gram, n, n);
  MEMBER(cross, n, targets);
  const RidgePlan plan{lambda,     refineAbove, giveUpAbove, contraction,    misfitAbove,
                       faintAbove, faintBelow,  unitFree,    mostRefinements};
  Ridge r(room, a, b, x, rest, tall, plan);
  gram.eachEntry([&](int i, int j) { r.gram.l(i, j) = gram(i, j); });
  each(n * targets, [&](int at) {
    const int i = at / r.y.cols, t = at % r.y.cols;
    r.y(i, t) = tall ? cross(i, t) : r.target(i, t);
  });
  if (r.estimate()) r.solve();
  once([&] { element<RidgeEstimate>(estimates, blockIdx.x) = r.found; });
}
