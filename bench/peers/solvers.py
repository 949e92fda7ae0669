"""The kernel and solver cases, all in float64."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack
from sklearn.linear_model import RidgeCV

from harness import Matrix, Ours, Peer, Row, Setup, ours

ROWS, COLS, TARGETS, PROBES = 3072, 10400, 50, 8


def normal(*shape: int, seed: int = 0) -> Matrix:
    return np.random.default_rng(seed).standard_normal(shape)


def shape_of(a: Matrix) -> str:
    size = f"{a.shape[-2]}×{a.shape[-1]}"
    return size if a.ndim == 2 else f"{len(a)}×({size})"


def gap(got: Matrix, want: Matrix) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def errors(measure: str, our: float, their: float) -> tuple[str, bool]:
    """Accuracy counts as equal within a factor of 10."""
    return f"{measure}: ours {our:.1e}, peer's {their:.1e}", our <= 10 * max(their, float(np.finfo(float).eps))


@cache
def gaussian(setup: Setup) -> tuple[Matrix, Path]:
    a = normal(setup.size(ROWS), setup.size(COLS))
    return a, setup.save("gaussian", a)


@cache
def targets(setup: Setup) -> tuple[Matrix, Path]:
    """Signal and noise of equal size, so that the best penalty is inside the path."""
    a, _ = gaussian(setup)
    b = a @ normal(a.shape[1], TARGETS, seed=1) / np.sqrt(a.shape[1]) + normal(len(a), TARGETS, seed=2)
    return b, setup.save("targets", b)


@cache
def cifar(setup: Setup) -> Matrix:
    """The first training images as columns, divided by 255."""
    assert setup.data_dir
    batches = [np.fromfile(setup.data_dir / f"cifar-10-batches-bin/data_batch_{i}.bin", np.uint8) for i in (1, 2)]
    pixels = np.concatenate(batches).reshape(-1, 1 + ROWS)[: setup.size(COLS), 1 : 1 + setup.size(ROWS)]
    return np.ascontiguousarray(pixels.T) / 255.0


def gram(a: Matrix) -> Matrix:
    """The upper triangle of A·Aᵀ. A.T is in Fortran order, so SciPy copies nothing."""
    upper: Matrix = blas.dsyrk(1.0, a.T, trans=1)
    return upper


def solve_positive(upper: Matrix, b: Matrix) -> Matrix:
    """Solves G·X = B, overwriting G."""
    x: Matrix = linalg.cho_solve(linalg.cho_factor(upper, overwrite_a=True, check_finite=False), b, check_finite=False)
    return x


def kernel_row(name: str, peer: str, flops: float, seconds: list[list[float]], target: float, difference: float) -> Row:
    our, their = (flops / float(np.median(s)) / 1e9 for s in seconds)
    note = f"{our:.1f} against {their:.1f} GFLOP/s; results differ by {difference:.1e}"
    return Row(name, peer, seconds[0], seconds[1], target, note, difference < 1e-13)


def gemm(setup: Setup) -> Iterator[Row]:
    n = setup.size(ROWS)
    a, b, c = normal(n, n), normal(n, n, seed=1), np.ones((n, n))
    with ours(setup, "gemm", setup.save("a", a), setup.save("b", b)) as us:
        seconds = setup.race(us, Peer(lambda: np.matmul(a, b, out=c)))
        yield kernel_row(f"GEMM, {n}", "`dgemm`", 2 * n**3, seconds, 0.9, gap(us.results("x")[0], c))


def syrk(setup: Setup) -> Iterator[Row]:
    n = setup.size(ROWS)
    a, c = normal(n, n), np.ones((n, n), order="F")
    with ours(setup, "syrk", setup.save("a", a)) as us:
        seconds = setup.race(us, Peer(lambda: blas.dsyrk(1.0, a.T, c=c, trans=1, overwrite_c=True)))
        yield kernel_row(f"SYRK, {n}", "`dsyrk`", n**3, seconds, 0.9, gap(np.tril(us.results("x")[0]), np.tril(c.T)))


def cholesky(setup: Setup) -> Iterator[Row]:
    n = setup.size(ROWS)
    a = normal(n, n)
    a = a + a.T + n * np.eye(n)
    work = np.empty((n, n), order="F")
    factor = Peer(lambda: lapack.dpotrf(work, lower=True, overwrite_a=True, clean=False))

    def refill_and_factor() -> float:
        work[:] = a.T
        return factor()

    with ours(setup, "cholesky", setup.save("a", a)) as us:
        seconds = setup.race(us, refill_and_factor)
        difference = gap(np.tril(us.results("x")[0]), np.tril(work))
        yield kernel_row(f"Cholesky, {n}", "`dpotrf`", n**3 / 3, seconds, 0.8, difference)


def penrose(a: Matrix, x: Matrix) -> float:
    """The worst relative residual of the four Penrose conditions, on random probes."""
    p, q = normal(a.shape[1], PROBES, seed=3), normal(len(a), PROBES, seed=4)
    ap, xq = a @ p, x @ q
    return max(gap(a @ (x @ ap), ap), gap(x @ (a @ xq), xq), gap(x.T @ (a.T @ q), a @ xq), gap(a.T @ (x.T @ p), x @ ap))


def pinv_row(setup: Setup, kind: str, a: Matrix, path: Path, target: float) -> Row:
    peer = Peer(lambda: np.linalg.pinv(a))
    with ours(setup, "pinv", path) as us:
        our, their = setup.race(us, peer)
        note, sound = errors("Penrose residual", penrose(a, us.results("x")[0]), penrose(a, peer.result))
    return Row(f"Pseudoinverse, {shape_of(a)}, {kind}", "`numpy.linalg.pinv`", our, their, target, note, sound)


def pinv_gaussian(setup: Setup) -> Iterator[Row]:
    yield pinv_row(setup, "Gaussian", *gaussian(setup), target=4)


def pinv_cifar(setup: Setup) -> Iterator[Row]:
    x, rank = cifar(setup), setup.size(50)
    _, u = linalg.eigh(gram(x), lower=False, subset_by_index=(len(x) - rank, len(x) - 1))
    a = u @ (u.T @ x) + normal(*x.shape) / np.sqrt(len(x))
    yield pinv_row(setup, f"rank-{rank} CIFAR-10 plus noise", a, setup.save("a", a), target=2.5)


def ridge(setup: Setup) -> Iterator[Row]:
    (a, a_path), (b, b_path), penalty = gaussian(setup), targets(setup), 1.0

    def by_cholesky() -> Matrix:
        g = gram(a)
        g[np.diag_indices_from(g)] += penalty
        return (solve_positive(g, b).T @ a).T

    def optimality(x: Matrix) -> float:
        return gap(a.T @ (a @ x) + penalty * x, a.T @ b)

    peer = Peer(by_cholesky)
    with ours(setup, "ridge", f"-lambda={penalty}", a_path, b_path) as us:
        our, their = setup.race(us, peer)
        note, sound = errors("normal-equation residual", optimality(us.results("x")[0]), optimality(peer.result))
    yield Row(f"Ridge, {shape_of(a)}, {TARGETS} targets", "SciPy `dsyrk`, `dpotrf`", our, their, 1, note, sound)


def top_triplets(setup: Setup) -> Iterator[Row]:
    a, k = cifar(setup), setup.size(150)

    def triplet_residual(u: Matrix, s: Matrix, vt: Matrix) -> float:
        """The worst |A·v − σu| or |Aᵀu − σv|, each relative to its own σ."""
        return max(float(np.max(np.linalg.norm(r, axis=0) / s)) for r in (a @ vt.T - u * s, a.T @ u - vt.T * s))

    peer = Peer(lambda: np.linalg.svd(a, full_matrices=False))
    with ours(setup, "svd", f"-rank={k}", setup.save("a", a)) as us:
        our, their = setup.race(us, peer)
        u, s, vt = us.results("u", "s", "vt")
    exact = peer.result
    residual, values = triplet_residual(u, s, vt), float(np.max(np.abs(s / exact.S[:k] - 1)))
    note, _ = errors("triplet residual", residual, triplet_residual(exact.U[:, :k], exact.S[:k], exact.Vh[:k]))
    note += f"; σ differ by {values:.1e}; bound 1e-8"
    case = f"Top {k} triplets, {shape_of(a)}, CIFAR-10"
    yield Row(case, "`numpy.linalg.svd`, thin", our, their, 10, note, max(residual, values) <= 1e-8)


def svd_residual(a: Matrix, u: Matrix, s: Matrix, vt: Matrix) -> float:
    """The worst of A = UΣVᵀ, UᵀU = I and VᵀV = I, on random probes."""
    p, q = normal(a.shape[-1], PROBES, seed=3), normal(*s.shape, PROBES, seed=4)
    return max(gap(u @ (s[..., None] * (vt @ p)), a @ p), gap(u.mT @ (u @ q), q), gap(vt @ (vt.mT @ q), q))


def svd_row(setup: Setup, a: Matrix, target: float) -> Row:
    peer = Peer(lambda: np.linalg.svd(a, full_matrices=False))
    with ours(setup, "svd", setup.save("a", a), system_library=True) as us:
        our, their = setup.race(us, peer)
        note, sound = errors("residual", svd_residual(a, *us.results("u", "s", "vt")), svd_residual(a, *peer.result))
    return Row(f"Thin SVD, {shape_of(a)}, with OpenBLAS", "`numpy.linalg.svd`", our, their, target, note, sound)


def svd(setup: Setup) -> Iterator[Row]:
    yield svd_row(setup, normal(setup.size(ROWS), setup.size(3250)), target=0.95)


def svd_small_batch(setup: Setup) -> Iterator[Row]:
    yield svd_row(setup, normal(setup.size(4096), 32, 32), target=1.8)


def svd_tall_batch(setup: Setup) -> Iterator[Row]:
    yield svd_row(setup, normal(32, setup.size(ROWS), setup.size(128)), target=1.8)


def ridge_path(setup: Setup) -> Iterator[Row]:
    """Both sides find the leave-one-out error of every penalty, and the coefficients of the best."""
    (a, a_path), (b, b_path) = gaussian(setup), targets(setup)
    penalties = np.geomspace(1e-3, 1e2, 100) * a.shape[1]
    peer = Peer(lambda: RidgeCV(alphas=penalties, fit_intercept=False).fit(a, b))
    listed = ",".join(map(str, penalties))
    with ours(setup, "path", f"-lambda={listed}", a_path, b_path, system_library=True) as us:
        our, their = setup.race(us, peer)
        x, loo = us.results("x", "loo")
    coefficients, error = gap(x, peer.result.coef_.T), abs(loo.mean(axis=1).min() / -peer.result.best_score_ - 1)
    note = f"best leave-one-out error differs by {error:.1e}, its coefficients by {coefficients:.1e}"
    case = f"100 λ with leave-one-out, {shape_of(a)}, {TARGETS} targets, with OpenBLAS"
    yield Row(case, "`RidgeCV`", our, their, 1.5, note, max(error, coefficients) <= 1e-10)


def batch_scaling(setup: Setup) -> Iterator[Row]:
    """The smaller batch stands as the peer, so a ratio of 0.1 is exact proportion. Time and memory get 10% of slack.

    The default memory budget grows with the threads, and the smaller batch must already fill it.
    """
    small, large = (normal(times * setup.size(1024) * setup.threads, 64, 32) for times in (1, 10))

    def megabytes(side: Ours) -> str:
        return f"{side.peak_bytes / 1e6:.1f} MB"

    with ours(setup, "pinv", setup.save("a", large)) as many, ours(setup, "pinv", setup.save("b", small)) as few:
        our, their = setup.race(many, few)
    times = np.median(our) / np.median(their)
    note = f"{times:.1f} times as long; working memory {megabytes(many)} against {megabytes(few)}"
    case, peer = f"Pseudoinverse, {shape_of(large)}", f"ours, {shape_of(small)}"
    yield Row(case, peer, our, their, 0.09, note, many.peak_bytes <= 1.1 * few.peak_bytes)
