// What the two kernels for kernels.SmallRidge share. They solve (G + λI)·Y = R in float64, with
// G = AᵀA and X = Y if A is tall, and otherwise with G = AAᵀ and X = AᵀY.
#pragma once
#include "view.cuh"

// kernels.RidgeEstimate, field for field. A GPU leaves the last two at 0.
struct RidgeEstimate {
  double largest, smallest, unitSmallest, squares, leastSquare, largestSquare, leastTarget, largestTarget, misfit;
  Index faintPivots, zeroColumns;
  double asymmetry;
};

// kernels.RidgePlan, with kernels.SmallRidgeRefinements.
struct RidgePlan {
  double lambda, refineAbove, giveUpAbove, contraction, misfitAbove, faintAbove, faintBelow;
  Index unitFree, mostRefinements;

  __device__ bool givesUp(const RidgeEstimate &e) const {
    const double size = unitFree ? sqrt(e.leastSquare) : e.largest;
    return size > giveUpAbove * e.smallest;
  }

  __device__ bool refines(const RidgeEstimate &e) const { return e.largest > refineAbove * e.smallest; }

  __device__ bool wantsMisfit(const RidgeEstimate &e) const {
    return misfitAbove != 0 && e.unitSmallest > 0 && e.largest > misfitAbove * e.smallest;
  }

  // Judges a pivot by the diagonal entry of G + λI that it came from.
  __device__ bool isFaint(double pivot, double square) const {
    const double share = pivot / sqrt(square);
    return faintAbove < share && share < faintBelow;
  }

  // The corrections that bring the error of X down to about ε·κ, for a G of order n.
  __device__ int refinements(const RidgeEstimate &e, int n) const {
    const double condition = fmin(e.largest / e.smallest, sqrt(double(n)) / e.unitSmallest);
    const double eachStep = contraction * condition * condition;
    double excess = eachStep * eachStep / (0x1p-52 * condition);
    int steps = 1;
    for (; steps < mostRefinements && excess > 1 && eachStep < 1; steps++) excess *= eachStep;
    return steps;
  }
};

#define PLAN_PARAMETERS                                                                                                \
  double lambda, double refineAbove, double giveUpAbove, double contraction, double misfitAbove, double faintAbove,    \
      double faintBelow, Index unitFree, Index mostRefinements
#define PLAN                                                                                                           \
  const RidgePlan plan {                                                                                               \
    lambda, refineAbove, giveUpAbove, contraction, misfitAbove, faintAbove, faintBelow, unitFree, mostRefinements      \
  }

// kernels/smallmisfit.go defines the misfit of one target, from |b − Ax|², Σ|aⱼ|²·xⱼ² and the largest |aⱼ|².
__device__ inline double misfitOf(double residual, double weighed, double longest) {
  return residual == 0 ? 0 : sqrt(residual / (weighed / longest));
}
