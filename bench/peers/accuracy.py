"""Judges answers in float64, by products with a few vectors, so that a check costs far less than a solve."""

import math
from dataclasses import dataclass

import numpy as np

from cases import Case
from inputs import Inputs
from methods import Answer, Array
from paths import best_of, by_svd

PROBES = 4
CHECKED_MEMBERS = 2000
RESIDUAL_FACTOR = 10
ONE_DIGIT = 0.1


@dataclass(frozen=True)
class Accuracy:
    residual: float  # how well the answer satisfies its equations
    error: float  # how far it is from the true one; normal equations can have a small residual and a large error


def gap(got: Array, want: Array) -> float:
    """The worst member's distance, over the members' root-mean-square size."""
    distances = np.linalg.norm((got - want).reshape(len(want), -1), axis=1)
    relative = float(distances.max() / np.linalg.norm(want) * math.sqrt(len(want)))
    return math.inf if math.isnan(relative) else relative


class Judge:
    """Judges the answers to one case, on members spread evenly through its batch."""

    def __init__(self, case: Case, inputs: Inputs) -> None:
        self.case, self.inputs = case, inputs
        self.chosen = np.linspace(0, case.members - 1, min(case.members, CHECKED_MEMBERS)).astype(int)
        self.a = self.part(inputs.a)
        self.epsilon = float(np.finfo(case.precision).eps)
        # An answer is right with half of the digits, or with those that a stable method keeps.
        amplifies = case.operation in ("pinv", "lstsq", "top")
        condition = case.condition if case.condition and amplifies else case.fall
        self.tolerance = max(math.sqrt(self.epsilon), 30 * condition * self.epsilon)
        if case.operation == "path":  # whose reference is an SVD in float64
            condition = float(np.linalg.norm(self.a[0])) / math.sqrt(case.penalty)
            self.tolerance = max(self.tolerance, 30 * condition * float(np.finfo(np.float64).eps))
        elif case.features or (case.orders and case.operation != "top"):
            # With no penalty, a cut near the noise leaves two digits at most. So may B's rounding in short columns.
            condition = float(np.linalg.norm(self.a)) / math.sqrt(case.penalty) if case.penalty else math.inf
            self.tolerance = min(max(self.tolerance, 30 * condition * self.epsilon), ONE_DIGIT)

    def part(self, array: Array) -> Array:
        members = array if len(array) == len(self.chosen) else array[self.chosen]
        return np.asarray(members, dtype=np.float64)

    def is_right(self, accuracy: Accuracy) -> bool:
        return accuracy.error <= self.tolerance

    def is_comparable(self, ours: Accuracy, theirs: Accuracy) -> bool:
        return ours.residual <= RESIDUAL_FACTOR * max(theirs.residual, self.epsilon)

    def __call__(self, answer: Answer) -> Accuracy:
        parts = {name: self.part(array) for name, array in answer.items()}
        with np.errstate(all="ignore"):
            match self.case.operation:
                case "svd":
                    return self.svd(parts["u"], parts["s"], parts["vt"])
                case "values":
                    return self.values(parts["s"])
                case "top":
                    return self.triplets(parts["u"], parts["s"], parts["vt"])
                case "pinv":
                    return self.pinv(parts["x"])
                case "path":
                    return self.path(parts["x"], parts["loo"])
            return self.regression(parts["x"])

    def probes(self, length: int) -> Array:
        return np.random.default_rng(0).standard_normal((len(self.a), length, PROBES))

    def orthogonality(self, u: Array, vt: Array) -> float:
        q = self.probes(u.shape[2])
        return max(gap(u.mT @ (u @ q), q), gap(vt @ (vt.mT @ q), q))

    def svd(self, u: Array, s: Array, vt: Array) -> Accuracy:
        p = self.probes(self.case.cols)
        residual = max(gap(u @ (s.mT * (vt @ p)), self.a @ p), self.orthogonality(u, vt))
        return Accuracy(residual, residual)

    def values(self, s: Array) -> Accuracy:
        """Σσ² = |A|². The values themselves are compared between the sides."""
        residual = gap(np.square(s).sum(axis=(1, 2)), np.square(self.a).sum(axis=(1, 2)))
        return Accuracy(residual, residual)

    def triplets(self, u: Array, s: Array, vt: Array) -> Accuracy:
        """A·V = UΣ and AᵀU = VΣ: beside σ₁ for the residual, and each beside its own σ for the error."""
        a, p = self.a, self.probes(s.shape[2])

        def mismatch(weights: Array) -> float:
            left, right = u @ weights, vt.mT @ weights
            return max(gap(a @ right, u @ (s.mT * weights)), gap((left.mT @ a).mT, vt.mT @ (s.mT * weights)))

        orthogonality = self.orthogonality(u, vt)
        return Accuracy(max(mismatch(p), orthogonality), max(mismatch(p / s.mT), orthogonality))

    def pinv(self, x: Array) -> Accuracy:
        """The residual is that of AXA = A. XA and AX must be the orthogonal projections, whose trace is the rank."""
        a, case = self.a, self.case
        in_range, in_rows = a @ self.probes(case.cols), a.mT @ self.probes(case.rows)
        residual = gap(a @ (x @ in_range), in_range)
        error = max(gap(x @ (a @ in_rows), in_rows), gap(x.mT @ (a.mT @ in_range), in_range))
        ranks = np.round(np.einsum("kij,kji->k", x, a))
        return Accuracy(residual, error if np.all(ranks == (case.rank or min(case.rows, case.cols))) else math.inf)

    def regression(self, x: Array) -> Accuracy:
        """The residual is that of (AᵀA + λI)X = AᵀB."""
        assert self.inputs.b is not None and self.inputs.x is not None
        a, b = self.a, self.part(self.inputs.b)
        residual = gap((a @ x).mT @ a + self.case.penalty * x.mT, b.mT @ a)
        return Accuracy(residual, gap(x, self.part(self.inputs.x)))

    def path(self, x: Array, errors: Array) -> Accuracy:
        """Every error counts, each beside its own size. X must be right for the penalty that the answer finds best."""
        assert self.inputs.b is not None
        a, b, lambdas = self.a, self.part(self.inputs.b), np.array(self.case.lambdas)
        best = best_of(errors, lambdas)
        residual = gap((a @ x).mT @ a + best * x.mT, b.mT @ a)
        u, s, vt = np.linalg.svd(a, full_matrices=False)
        exact = vt.mT @ ((u.mT @ b) * s[..., None] / (s[..., None] ** 2 + best))
        ratios = errors / by_svd(np, a, b, lambdas)[1]
        return Accuracy(residual, max(gap(x, exact), gap(ratios, np.ones_like(ratios))))
