"""Times PyTorch on the work of a ridgeless sweep and of `ridgeless bench`, and prints Markdown tables.

Inputs are on the device before the clock starts, as they are for ridgeless. The cheapest cases run first.
"""

import argparse
import csv
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

type Case = dict[str, Any]  # one of bench.json's measurements


def seconds_of(work: Callable[[], object], device: str) -> float:
    """The median of 3 runs after a warm-up; the warm-up stands alone if it takes over 1 s."""

    def once() -> float:
        synchronize = torch.cuda.synchronize if device == "cuda" else lambda: None
        synchronize()
        start = time.perf_counter()
        work()
        synchronize()
        return time.perf_counter() - start

    first = once()
    return first if first > 1 else statistics.median(once() for _ in range(3))


def print_row(case: str, method: str, ours: float | None, theirs: float) -> None:
    our_time, ratio = (f"{ours:.3g}", f"{theirs / ours:.2f}") if ours else ("", "")
    print(f"| {case} | {method} | {our_time} | {theirs:.3g} | {ratio} |", flush=True)


def by_cholesky(gram: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right, torch.linalg.cholesky_ex(gram).L)


def by_triangles(gram: Tensor, right: Tensor) -> Tensor:
    lower = torch.linalg.cholesky_ex(gram).L
    halfway = torch.linalg.solve_triangular(lower, right, upper=False)
    solution: Tensor = torch.linalg.solve_triangular(lower.mT, halfway, upper=True)
    return solution


def by_elimination(gram: Tensor, right: Tensor) -> Tensor:
    solution: Tensor = torch.linalg.solve_ex(gram, right).result
    return solution


GRAM_SOLVERS = {"cholesky_solve": by_cholesky, "solve_triangular": by_triangles, "solve_ex": by_elimination}


def ridge(a: Tensor, b: Tensor, penalty: float, solve: Callable[[Tensor, Tensor], Tensor] = by_cholesky) -> Tensor:
    wide = a.shape[-2] < a.shape[-1]
    gram = a @ a.mT if wide else a.mT @ a
    gram.diagonal(dim1=-2, dim2=-1).add_(penalty)
    return a.mT @ solve(gram, b) if wide else solve(gram, a.mT @ b)


def leave_one_out(a: Tensor, b: Tensor, penalties: Tensor) -> Tensor:
    """The mean squared leave-one-out error of each penalty and target, from the smaller Gram matrix."""
    wide = a.shape[-2] <= a.shape[-1]
    squares, u = torch.linalg.eigh(a @ a.mT if wide else a.mT @ a)
    if not wide:
        u = a @ u / squares.sqrt()[:, None, :]
    kept = squares[:, :, None] / (squares[:, :, None] + penalties)  # batch × k × penalties
    fitted = u @ (kept[..., None] * (u.mT @ b)[:, :, None, :]).flatten(2)
    residuals = b[:, :, None, :] - fitted.unflatten(2, (len(penalties), -1))
    errors: Tensor = (residuals / (1 - u.square() @ kept)[..., None]).square().mean(dim=1)
    return errors


def solver_methods(case: Case, device: str) -> dict[str, Callable[[], object]]:
    draw = partial(torch.randn, dtype=getattr(torch, case["precision"]), device=device)
    a, b = draw(case["batch"], case["rows"], case["cols"]), draw(case["batch"], case["rows"], case.get("targets", 1))
    match case["solver"]:
        case "svd":
            return {"`linalg.svd`": lambda: torch.linalg.svd(a, full_matrices=False)}
        case "truncated-svd":
            a *= 1 / torch.arange(1, case["rows"] + 1, device=device)[:, None]  # the bench's decaying spectrum
            return {"`linalg.svd`, cut": lambda: torch.linalg.svd(a, full_matrices=False)}
        case "pinv":
            return {"`linalg.pinv`": lambda: torch.linalg.pinv(a)}
        case "ridge":
            return {f"Gram, `{name}`": partial(ridge, a, b, 1.0, solve) for name, solve in GRAM_SOLVERS.items()}
        case "ridge-path":
            penalties = torch.logspace(-2, 4, case["penalties"], dtype=a.dtype, device=device)
            return {"Gram, `linalg.eigh`; errors only": lambda: leave_one_out(a, b, penalties)}
    raise ValueError(f"no PyTorch baseline for {case['solver']}")


def solvers(report: Path, device: str, budget: float) -> None:
    deadline = time.monotonic() + budget
    cases = [case for case in json.loads(report.read_text())["measurements"] if case["backend"].startswith(device)]
    for case in sorted(cases, key=lambda case: case["seconds"]):
        if time.monotonic() > deadline:
            print(f"| {case['name']} | skipped: out of time | {case['seconds']:.3g} | | |")
            continue
        seconds, method = min((seconds_of(work, device), name) for name, work in solver_methods(case, device).items())
        print_row(case["name"], method, case["seconds"], seconds)


def cholesky_trial(u: Tensor, z: Tensor) -> Tensor:
    """W = Z·Y⁺ in the basis U, for Y = U·Z + A: the smaller Gram matrix, and r right-hand sides."""
    d, n = len(u), z.shape[1]
    y = torch.randn(d, n, dtype=u.dtype, device=u.device).addmm_(u, z, beta=d**-0.5)
    return ridge(y.mT, z.mT, 0.0).mT


def pinv_trial(x: Tensor) -> Tensor:
    """W as the paper's authors computed it."""
    w: Tensor = x @ torch.linalg.pinv(x + torch.randn_like(x) * len(x) ** -0.5)
    return w


def planted(d: int, n: int, rank: int, device: str) -> tuple[Tensor, Tensor]:
    """U and ΣVᵀ, with singular values as large as CIFAR-10's."""
    u, v = (torch.linalg.qr(torch.randn(rows, rank, dtype=torch.float64, device=device)).Q for rows in (d, n))
    return u, (v * torch.logspace(1.43, -0.22, rank, dtype=torch.float64, device=device) * n**0.5).mT


def sweep(folder: Path, d: int, device: str) -> None:
    summary = list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))
    sizes, ranks = (sorted({int(row[key]) for row in summary}) for key in ("n", "rank"))
    trials = min(int(row["trials"]) for row in summary)  # fewer than asked for, if the sweep was stopped
    ours = json.loads((folder / "run.json").read_text())["timings"]["trials_seconds"] / trials if trials else None
    case = f"One trial of {len(sizes) * len(ranks)} cells"
    cells = (partial(cholesky_trial, *planted(d, n, rank, device)) for n in sizes for rank in ranks)
    print_row(case, "Gram, `cholesky_solve`, cell by cell", ours, sum(seconds_of(cell, device) for cell in cells))
    # pinv is too slow to run on every cell, and its cost hardly depends on the rank.
    sample, total = sizes[1::5] or sizes, 0.0
    for n in sample:
        u, z = planted(d, n, ranks[0], device)
        seconds = seconds_of(partial(pinv_trial, u @ z), device)
        print_row(f"One cell, N = {n}", "`X @ pinv(X + A)`", None, seconds)
        total += seconds
    print_row(
        case, "`X @ pinv(X + A)`, estimated from those cells", ours, total / len(sample) * len(sizes) * len(ranks)
    )


def start_libraries(device: str) -> None:
    """Keeps the loading of cuBLAS and cuSOLVER out of the first case, which may be timed only once."""
    for dtype in (torch.float64, torch.float32):
        a = torch.randn(1, 64, 96, dtype=dtype, device=device)
        torch.linalg.pinv(a)
        leave_one_out(a, a, torch.ones(1, dtype=dtype, device=device))
        for solve in GRAM_SOLVERS.values():
            ridge(a, a, 1.0, solve)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    work = parser.add_mutually_exclusive_group(required=True)
    work.add_argument("--bench", type=Path, help="the bench.json that ridgeless bench wrote")
    work.add_argument("--sweep", type=Path, help="the result folder of a denoising sweep")
    parser.add_argument("--budget", type=float, default=float("inf"), help="start no solver after so many seconds")
    parser.add_argument("--dimension", type=int, default=3072, help="the sweep's d")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")  # no TF32, as in ridgeless
    print(
        f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if arguments.device == 'cuda' else 'the CPU'}\n"
    )
    print("| Case | PyTorch's method | Ours, s | PyTorch, s | Ratio |\n|---|---|---|---|---|", flush=True)
    if arguments.bench:
        solvers(arguments.bench, arguments.device, arguments.budget)
    else:
        sweep(arguments.sweep, arguments.dimension, arguments.device)


if __name__ == "__main__":
    main()
