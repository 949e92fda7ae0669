// The SVD of a small member, in float64, by one-sided Jacobi after a pivoted QR (Drmač and Veselić, 2008).
// With A·P = Q·R, rotations J make the columns of W = Rᵀ·J orthogonal. Then U = Q·J and V·Σ = P·W.
#pragma once
#include "householder.cuh"

struct Jacobi {
  Columns w, q;    // q has no rows if the vectors are not wanted
  double *squares; // of the lengths of W's columns
  double tolerance; // on the squared cosine between two of them
  double narrow;    // the squared sine and cosine of a rotation that leaves the other pairs within that

  // What a sweep's rotations were like, so far as one thread saw them.
  struct Sweep {
    bool aboveNoise; // a cosine was more than the rounding of its own sum, which no rotation need remove
    bool wide;       // a cosine or a sine was so large that a product of two would matter
  };

  // Sweeps until another would gain nothing. It returns false if that never comes.
  __device__ bool converge() const {
    constexpr int mostSweeps = 40;
    const int players = w.cols + w.cols % 2;
    measure();
    for (int count = 0; count < mostSweeps; count++) {
      Sweep sweep{};
      for (int round = 0; round < players - 1; round++)
        eachByTeam(players / 2, [&](int table, Team team) { meet(sweep, team, players, round, table); });
      measure();
      if (!__syncthreads_or(sweep.aboveNoise) || !__syncthreads_or(sweep.wide)) return true;
    }
    return false;
  }

private:
  __device__ void measure() const {
    eachByTeam(w.cols, [&](int j, Team team) {
      const double square = team.dot(w.rows, w.column(j), w.column(j));
      team.once([&] { squares[j] = square; });
    });
  }

  // Makes two columns orthogonal, unless they are. In a round-robin the last player stays, and the others circle.
  __device__ void meet(Sweep &sweep, Team team, int players, int round, int table) const {
    const int circle = players - 1;
    const int i = round + table < circle ? round + table : round + table - circle;
    const int seated = table == 0 ? circle : round >= table ? round - table : round - table + circle;
    const bool bye = seated == w.cols || team.lane == Team::idleLane;
    const int j = bye ? i : seated;

    const double cross = team.dot(bye ? 0 : w.rows, w.column(i), w.column(j));
    const double first = bye ? 0 : squares[i], second = bye ? 0 : squares[j];
    const double overlap = cross * cross, lengths = fabs(first * second);
    const bool turns = overlap > tolerance * lengths;
    double tangent = 0, sine = 0, halfTangent = 0;
    if (turns) {
      const double gap = (second - first) / 2;
      tangent = cross / (gap + copysign(sqrt(fma(gap, gap, cross * cross)), gap));
      const double cosine = rsqrt(fma(tangent, tangent, 1));
      sine = tangent * cosine;
      halfTangent = sine / (1 + cosine);
      sweep.aboveNoise |= overlap > (w.rows + 8) * tolerance * lengths;
      sweep.wide |= overlap > narrow * lengths || sine * sine > narrow;
    }
    rotate(team, turns ? w.rows : 0, w.column(i), w.column(j), sine, halfTangent);
    rotate(team, turns ? q.rows : 0, q.column(i), q.column(j), sine, halfTangent);
    team.each(turns, [&](int) {
      squares[i] = fma(-tangent, cross, first);
      squares[j] = fma(tangent, cross, second);
    });
  }

  // Rutishauser's form has no cosine, whose rounding would stretch both columns a little at every turn.
  __device__ static void rotate(Team team, int length, double *x, double *y, double sine, double halfTangent) {
    team.each(length, [&](int i) {
      const double left = x[i], right = y[i];
      x[i] = fma(-sine, fma(halfTangent, left, right), left);
      y[i] = fma(sine, fma(-halfTangent, right, left), right);
    });
  }
};

// Sets the row of values, and U and V unless their addresses are 0. A member's byte of failures is
// set to 1 if it is not finite or does not converge, and otherwise to 0.
BLOCK_KERNEL small_svd(ROOM_PARAMETERS, Index m, Index n, Index longLeading, Index shortLeading, VIEW_PARAMETERS(a),
                       VIEW_PARAMETERS(u), VIEW_PARAMETERS(values), VIEW_PARAMETERS(v), Address failures) {
  ROOM;
  MEMBER(a, m, n);
  MEMBER(u, m, n);
  MEMBER(values, 1, n);
  MEMBER(v, n, n);
  Householder qr(room, m, n, longLeading);
  const Columns w = room.matrix(n, n, shortLeading);
  const bool vectors = uBase != 0;
  if (!qr.load(a)) {
    once([&] { element<bool>(failures, blockIdx.x) = true; });
    return;
  }
  qr.factor(true);
  // A floor under the diagonal gives W full rank, so even a zero singular value gets its vector.
  each(n * n, [&](int at) {
    const int i = at % w.rows, j = at / w.rows;
    w(i, j) = i == j && fabs(qr.r(j, j)) < negligible ? negligible : qr.r(j, i);
  });
  if (vectors) qr.formQ();

  Columns q = qr.a;
  q.rows = vectors ? m : 0;
  const double cosine = aSingle ? 0x1p-30 : 0x1p-52;
  const Jacobi jacobi{w, q, qr.squares, 2 * cosine * cosine, cosine / 1024};
  const bool converged = jacobi.converge();

  double *lengths = qr.diagonal, *order = qr.weights;
  each(n, [&](int j) { lengths[j] = sqrt(jacobi.squares[j]), order[j] = j; });
  each(converged ? n : 0, [&](int j) {
    int place = 0;
    for (int i = 0; i < n; i++) place += lengths[i] > lengths[j] || (lengths[i] == lengths[j] && i < j);
    order[place] = j;
    values.set(0, place, lengths[j] <= 2 * n * negligible ? 0 : qr.unscaled(lengths[j]));
  });
  once([&] { element<bool>(failures, blockIdx.x) = !converged; });
  if (!vectors) return;
  u.eachEntry([&](int i, int j) { u.set(i, j, q(i, order[j])); });
  v.eachEntry([&](int i, int j) { v.set(qr.origins[i], j, w(i, order[j]) / lengths[int(order[j])]); });
}
