// The ridge of a small member by a block of threads, which may be given its Gram matrix.
#pragma once
#include "norms.cuh"
#include "ridge_plan.cuh"

// Calls store(i, j, Σₚ term(i, j, p)) for each entry of a product.
template <class Term, class Store> __device__ void product(int rows, int cols, int inner, Term term, Store store) {
  eachByTeam(rows * cols, [&](int at, Team team) {
    const int i = at / cols, j = at % cols;
    const double total = team.sum(inner, [&](int p) { return term(i, j, p); });
    team.once([&] { store(i, j, total); });
  });
}

constexpr int targetsTogether = 4; // which share one reading of the factor

struct Ridge {
  Member a, b, x, rest; // rest is room for B − A·X
  bool tall;
  RidgePlan plan;
  Triangle gram;
  Columns y, change, halfway, probe, spare;
  double *squares; // the diagonal of G + λI
  double *perTarget;
  RidgeEstimate found{};

  __device__ Ridge(Room &room, Member a, Member b, Member x, Member rest, bool tall, RidgePlan plan)
      : a(a), b(b), x(x), rest(rest), tall(tall), plan(plan), gram(room, tall ? a.cols : a.rows) {
    const int n = gram.both.rows;
    const Columns all = gram.columns(room, 3 * x.cols + 2);
    y = all.columnRange(0, x.cols);
    change = all.columnRange(x.cols, x.cols);
    halfway = all.columnRange(2 * x.cols, x.cols);
    probe = all.columnRange(3 * x.cols, 1);
    spare = all.columnRange(3 * x.cols + 1, 1);
    squares = room.vector(n);
    perTarget = room.vector(x.cols);
  }

  // Without B, X is the pseudoinverse: the solution for the identity.
  __device__ bool inverts() const { return b.view.base == 0; }
  __device__ double target(int i, int t) const { return inverts() ? i == t : b(i, t); }

  // Sets G, and R in y. The products of a tiny member are not worth a call to cuBLAS.
  __device__ void formNormalEquations() const {
    const Member t = tall ? a : a.transposed();
    gram.both.assign([&](Team team, int i, int j) { return team.sum(t.rows, [&](int p) { return t(p, i) * t(p, j); }); });
    y.assign([&](Team team, int i, int c) {
      return tall ? team.sum(a.rows, [&](int p) { return a(p, i) * b(p, c); }) : target(i, c);
    });
  }

  __device__ void takeNormalEquations(const Member &given, const Member &cross) const {
    given.readInto(gram.both);
    if (inverts())
      y.assign([&](Team, int i, int t) { return target(i, t); });
    else
      (tall ? cross : b).readInto(y);
  }

  // Fills what is found before any solve, and reports whether one is worthwhile.
  __device__ bool estimate() {
    const int n = y.rows;
    found.squares = warp().sum(n, [&](int j) { return gram.both(j, j); });
    each(n, [&](int j) { squares[j] = gram.both(j, j) += plan.lambda; });
    found.largestSquare = warp().most(n, [&](int j) { return squares[j]; });
    found.leastSquare = 1 / warp().most(n, [&](int j) { return 1 / squares[j]; });
    measureTargets();
    found.largest = growth(probe, powerRounds, [&] {
      gram.multiply<Triangle::G>(probe, spare);
      each(n, [&](int i) { probe.data[i] = spare.data[i]; });
    });

    gram.factor();
    const int pivots = warp().sum(n, [&](int j) { return gram.pivots[j] > 0; });
    const double inverted = pivots == n ? growth(probe, powerRounds, [&] { gram.solveRoughly(probe, spare); }) : 0;
    if (pivots < n || !(found.largest * inverted * plan.faintBelow < 1)) found.faintPivots = countFaint(pivots);
    if (!(inverted > 0)) return false;
    found.smallest = 1 / inverted;
    return !plan.givesUp(found);
  }

  // Sets X, given R in y.
  __device__ void solve() {
    if (y.cols < targetsTogether)
      gram.solve<1>(y, halfway);
    else
      gram.solve<targetsTogether>(y, halfway);
    advance(y, true);
    if (!plan.refines(found)) return;
    estimateOnUnitColumns();
    refine();
    if (plan.wantsMisfit(found)) measureMisfit();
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
    return warp().sum(pivots, [&](int j) { return plan.isFaint(gram.pivots[j], squares[j]); });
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
      gram.solveRoughly(probe, spare);
      each(probe.rows, scale);
    });
    if (inverted > 0) found.unitSmallest = 1 / inverted;
  }

  __device__ void fillRest() const {
    product(
        rest.rows, rest.cols, a.cols, [&](int i, int t, int j) { return a(i, j) * x(j, t); },
        [&](int i, int t, double fitted) { rest.set(i, t, target(i, t) - fitted); });
  }

  // Corrects X by residuals taken on A.
  __device__ void refine() const {
    const int steps = plan.refinements(found, y.rows);
    const auto setChange = [&](int j, int t, double entry) { change(j, t) = entry - plan.lambda * y(j, t); };
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
      fillRest();
      if (tall)
        product(y.rows, y.cols, a.rows, [&](int j, int t, int i) { return a(i, j) * rest(i, t); }, setChange);
      else
        rest.eachEntry([&](int i, int t) { setChange(i, t, rest(i, t)); });
      gram.solve<1>(change, halfway);
      each(y.rows * y.cols, [&](int at) { y(at % y.rows, at / y.rows) += change(at % y.rows, at / y.rows); });
      advance(change, false);
    }
  }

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
      team.once([&] { perTarget[t] = misfitOf(residual, weighed, longest); });
    });
    found.misfit = warp().most(y.cols, [&](int t) { return perTarget[t]; });
  }
};

// Sets the float64 X and the estimates. gram is G and cross is AᵀB for a tall A, unless the address of gram is 0.
// So is B's, for the pseudoinverse of a wide A.
STRIP_KERNEL small_ridge(ROOM_PARAMETERS, Index rows, Index cols, Index targets, VIEW_PARAMETERS(a), VIEW_PARAMETERS(b),
                         VIEW_PARAMETERS(x), VIEW_PARAMETERS(rest), VIEW_PARAMETERS(gram), VIEW_PARAMETERS(cross),
                         PLAN_PARAMETERS, Address estimates) {
  SHARED_ROOM;
  const bool tall = bBase != 0 && rows >= cols;
  const int n = tall ? cols : rows;
  MEMBER(a, rows, cols);
  MEMBER(b, rows, targets);
  MEMBER(x, cols, targets);
  MEMBER(rest, rows, targets);
  MEMBER(gram, n, n);
  MEMBER(cross, n, targets);
  PLAN;
  Ridge r(room, a, b, x, rest, tall, plan);
  if (gramBase)
    r.takeNormalEquations(gram, cross);
  else
    r.formNormalEquations();
  if (r.estimate()) r.solve();
  once([&] { element<RidgeEstimate>(estimates, blockIdx.x) = r.found; });
}
