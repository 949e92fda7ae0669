"""NumPy's and SciPy's ways to solve the cases of compare.py, which runs this as a worker process."""

import numpy as np
import scipy
from scipy import linalg
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_info

from methods import Array, Methods, Problem, Worker
from paths import path_methods

type Triplets = tuple[Array, Array, Array]


def gram(a: Array, penalty: float) -> Array:
    """AᵀA + λI. NumPy calls SYRK for the product."""
    product = a.mT @ a
    np.einsum("...ii->...i", product)[...] += penalty
    return product


def solve_positive(g: Array, b: Array) -> Array:
    """Solves G·X = B, overwriting G. A batch goes to NumPy, whose loop over it is not in Python."""
    if g.ndim == 3:
        return np.linalg.solve(g, b)
    factor = linalg.cho_factor(g.T, overwrite_a=True, check_finite=False)
    x: Array = linalg.cho_solve(factor, b, check_finite=False)
    return x


def normal_equations(a: Array, b: Array, penalty: float) -> Array:
    if a.shape[-2] < a.shape[-1]:
        return (solve_positive(gram(a.mT, penalty), b).mT @ a).mT
    return solve_positive(gram(a, penalty), (b.mT @ a).mT)


def ridge_by_svd(a: Array, b: Array, penalty: float) -> Array:
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    x: Array = vt.mT @ ((s / (s * s + penalty))[..., None] * (u.mT @ b))
    return x


def top_by_gram(a: Array, k: int) -> Triplets:
    rows, cols = a.shape[-2:]
    if rows < cols:
        v, s, ut = top_by_gram(a.mT, k)
        return ut.mT, s, v.mT
    if a.ndim == 3:
        squares, v = np.linalg.eigh(gram(a, 0))
    else:
        leading = (cols - k, cols - 1)
        squares, v = linalg.eigh(gram(a, 0).T, subset_by_index=leading, overwrite_a=True, check_finite=False)
    s = np.sqrt(squares[..., ::-1][..., :k])
    v = np.ascontiguousarray(v[..., ::-1][..., :k])
    return a @ v / s[..., None, :], s, v.mT


def top_by_propack(a: Array, k: int) -> Triplets:
    steps = min(max(10 * k, 300), *a.shape)  # by default it gives up after 10k, too soon on a flat spectrum
    u, s, vt = svds(a, k, maxiter=steps, solver="propack", random_state=0)
    return u[:, ::-1], s[::-1], vt[::-1]


def top_by_svd(a: Array, k: int) -> Triplets:
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    return u[..., :k], s[..., :k], vt[..., :k, :]


def methods_for(problem: Problem) -> Methods:
    a, b, k, penalty, cutoff = problem.a, problem.b, problem.triplets, problem.penalty, problem.cutoff
    alone, single = a.ndim == 2, a.dtype == np.float32
    scipy_differs = single or not alone  # NumPy widens float32, and each has its own loop over a batch
    methods: Methods = {}
    match problem.operation:
        case "svd":
            methods["NumPy `svd`"] = lambda: np.linalg.svd(a, full_matrices=False)
            if scipy_differs:
                methods["SciPy `svd`"] = lambda: linalg.svd(a, full_matrices=False, check_finite=False)
        case "values":
            methods["NumPy `svdvals`"] = lambda: np.linalg.svdvals(a)
            if scipy_differs:
                methods["SciPy `svdvals`"] = lambda: linalg.svdvals(a, check_finite=False)
        case "top":
            methods["NumPy Gram, `eigh`"] = lambda: top_by_gram(a, k)
            if alone:
                methods["SciPy PROPACK"] = lambda: top_by_propack(a, k)
            if problem.suits_full_svd:
                methods["NumPy `svd`"] = lambda: top_by_svd(a, k)
        case "pinv":
            methods["NumPy `pinv`"] = lambda: np.linalg.pinv(a, rcond=cutoff)
            if alone and single:
                methods["SciPy `pinv`"] = lambda: linalg.pinv(a, rtol=cutoff, check_finite=False)
        case "lstsq":
            methods["SciPy `gelsy`"] = lambda: linalg.lstsq(a, b, cutoff, check_finite=False, lapack_driver="gelsy")[0]
            if alone:
                methods["NumPy `lstsq`"] = lambda: np.linalg.lstsq(a, b, rcond=cutoff)[0]
            else:
                methods["NumPy `pinv`"] = lambda: np.linalg.pinv(a, rcond=cutoff) @ b
        case "path":
            methods |= path_methods(np, "NumPy", a, b, problem.penalties)
        case "ridge" if problem.has_tiny_penalty:
            methods["NumPy `svd`"] = lambda: ridge_by_svd(a, b, penalty)
    if problem.operation in ("lstsq", "ridge"):
        name = "SciPy normal equations" if alone else "NumPy normal equations"
        methods[name] = lambda: normal_equations(a, b, penalty)
        if single:
            methods[name + " in float64"] = lambda: normal_equations(a.astype(float), b.astype(float), penalty)
    return methods


if __name__ == "__main__":
    np.seterr(all="ignore")  # a method that breaks down is judged by its answer
    libraries = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'kernels not named')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    Worker(methods_for).serve(f"NumPy {np.__version__} and SciPy {scipy.__version__} on {', '.join(libraries)}")
