"""Leave-one-out errors for many penalties, and X at the best, written once for NumPy and PyTorch."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

type Matrices = Any  # arrays or tensors, with or without a batch axis
type Path = tuple[Matrices, Matrices]  # X, and a row of errors for each penalty


def score(xp: ModuleType, b: Matrices, left: Matrices, projections: Matrices, filters: Matrices) -> Matrices:
    """With F = left·diag(filter)·leftᵀ, a tall A has the hat matrix F, and a wide one has F = (AAᵀ + λI)⁻¹."""
    (rows, order), targets, penalties = left.shape[-2:], b.shape[-1], filters.shape[-1]
    tall = rows > order
    diagonals = (left * left) @ filters
    divisors = 1 - diagonals if tall else diagonals

    def misses(weighted: Matrices, given: Matrices, divisor: Matrices) -> Matrices:
        fitted = left @ weighted
        if tall:
            fitted -= given
        fitted /= divisor
        return xp.einsum("...ij,...ij->...j", fitted, fitted) / rows

    def column(matrices: Matrices, j: int) -> Matrices:
        return matrices[..., j : j + 1]

    # The loop runs over whichever are fewer.
    if targets < penalties:
        return xp.stack([misses(filters * column(projections, j), column(b, j), divisors) for j in range(targets)], -1)
    return xp.stack([misses(projections * column(filters, j), b, column(divisors, j)) for j in range(penalties)], -2)


def best_of(errors: Matrices, penalties: Matrices) -> Matrices:
    return penalties[errors.sum(-1).argmin(-1)][..., None, None]


def by_gram(xp: ModuleType, a: Matrices, b: Matrices, penalties: Matrices) -> Path:
    tall = a.shape[-2] > a.shape[-1]
    squares, vectors = xp.linalg.eigh(a.mT @ a if tall else a @ a.mT)
    squares, left = squares[..., None], a @ vectors if tall else vectors
    projections = left.mT @ b
    errors = score(xp, b, left, projections, 1 / (squares + penalties))
    y = vectors @ (projections / (squares + best_of(errors, penalties)))
    return (y if tall else a.mT @ y), errors


def by_svd(xp: ModuleType, a: Matrices, b: Matrices, penalties: Matrices) -> Path:
    u, s, vt = xp.linalg.svd(a, full_matrices=False)
    s, projections = s[..., None], u.mT @ b
    numerators = s * s if a.shape[-2] > a.shape[-1] else 1
    errors = score(xp, b, u, projections, numerators / (s * s + penalties))
    return vt.mT @ (projections * s / (s * s + best_of(errors, penalties))), errors


def path_methods(
    xp: ModuleType, name: str, a: Matrices, b: Matrices, penalties: Matrices
) -> dict[str, Callable[[], Path]]:
    def convert(precision: Any) -> list[Matrices]:  # noqa: ANN401
        return [xp.asarray(given, dtype=precision) for given in (a, b, penalties)]

    given = convert(a.dtype)
    methods = {f"{name} Gram, `eigh`": lambda: by_gram(xp, *given), f"{name} `svd`": lambda: by_svd(xp, *given)}
    if a.dtype == xp.float32:
        methods[f"{name} Gram, `eigh` in float64"] = lambda: by_gram(xp, *convert(xp.float64))
        methods[f"{name} `svd` in float64"] = lambda: by_svd(xp, *convert(xp.float64))
    return methods
