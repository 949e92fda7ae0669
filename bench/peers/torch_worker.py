"""PyTorch's ways to solve the cases of compare.py, which runs this as a worker process."""

import torch
from torch import Tensor

from methods import Methods, Problem, Worker
from paths import path_methods
from torch_baseline import ridge

type Triplets = tuple[Tensor, Tensor, Tensor]


def top_by_gram(a: Tensor, k: int) -> Triplets:
    if a.shape[-2] < a.shape[-1]:
        v, s, ut = top_by_gram(a.mT, k)
        return ut.mT, s, v.mT
    squares, v = torch.linalg.eigh(a.mT @ a)
    s, v = squares[..., -k:].flip(-1).sqrt(), v[..., -k:].flip(-1)
    return a @ v / s[..., None, :], s, v.mT


def top_by_svd(a: Tensor, k: int) -> Triplets:
    u, s, vt = torch.linalg.svd(a, full_matrices=False)
    return u[..., :k], s[..., :k], vt[..., :k, :]


def ridge_by_qr(a: Tensor, b: Tensor, penalty: float) -> Tensor:
    """Least squares with √λ·I below a tall A, or of minimum norm with it beside a wide one."""
    rows, cols = a.shape
    root = penalty**0.5 * torch.eye(min(rows, cols), dtype=a.dtype)
    if rows < cols:
        a = torch.hstack([a, root])
    else:
        a, b = torch.vstack([a, root]), torch.vstack([b, b.new_zeros(cols, b.shape[1])])
    x: Tensor = torch.linalg.lstsq(a, b, driver="gels").solution[:cols]
    return x


def methods_for(problem: Problem) -> Methods:
    a, b = torch.tensor(problem.a), torch.tensor(problem.b)
    k, penalty, cutoff = problem.triplets, problem.penalty, problem.cutoff
    methods: Methods = {}
    match problem.operation:
        case "svd":
            methods["PyTorch `svd`"] = lambda: torch.linalg.svd(a, full_matrices=False)
        case "values":
            methods["PyTorch `svdvals`"] = lambda: torch.linalg.svdvals(a)
        case "top" if problem.suits_full_svd:  # it has no partial eigh, and svd_lowrank is approximate
            methods["PyTorch Gram, `eigh`"] = lambda: top_by_gram(a, k)
            methods["PyTorch `svd`"] = lambda: top_by_svd(a, k)
        case "pinv":
            methods["PyTorch `pinv`"] = lambda: torch.linalg.pinv(a, rtol=cutoff)
        case "lstsq":
            methods["PyTorch `gels`"] = lambda: torch.linalg.lstsq(a, b, driver="gels").solution
            methods["PyTorch `gelsy`"] = lambda: torch.linalg.lstsq(a, b, cutoff, driver="gelsy").solution
            methods["PyTorch `gelsd`"] = lambda: torch.linalg.lstsq(a, b, cutoff, driver="gelsd").solution
        case "path":
            methods |= path_methods(torch, "PyTorch", a, b, problem.penalties)
        case "ridge" if problem.has_tiny_penalty and a.ndim == 2:
            methods["PyTorch `gels`"] = lambda: ridge_by_qr(a, b, penalty)
    if problem.operation in ("lstsq", "ridge"):
        methods["PyTorch normal equations"] = lambda: ridge(a, b, penalty)
        if a.dtype == torch.float32:
            methods["PyTorch normal equations in float64"] = lambda: ridge(a.double(), b.double(), penalty)
    return methods


if __name__ == "__main__":
    Worker(methods_for).serve(f"PyTorch {torch.__version__}" + (" on MKL" if torch.backends.mkl.is_available() else ""))
