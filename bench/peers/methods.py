"""What the peers' workers share. It needs only NumPy, since PyTorch may have an environment of its own."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.floating[Any]]
type Answer = dict[str, Array]  # "x" and perhaps "loo", or some of "u", "s" and "vt", each (members, rows, cols)
type Methods = dict[str, Callable[[], Any]]  # each returns X, or (X, errors), or the singular values, or (U, s, Vt)

# A full SVD is no rival for a few triplets of more multiply-adds than this.
MOST_FOR_A_FULL_SVD = 5e9


@dataclass(frozen=True)
class Problem:
    """A case as a user of a peer holds it: a single matrix has no batch axis. B is empty if there are no targets."""

    operation: str
    a: Array
    b: Array
    triplets: int
    penalties: list[float]

    @property
    def penalty(self) -> float:
        return self.penalties[0]

    @property
    def cutoff(self) -> float:
        """Between rounding level and the least singular value of any case."""
        return 3e-5 if self.a.dtype == np.float32 else 1e-12

    @property
    def has_tiny_penalty(self) -> bool:
        """Whether the normal equations may fail, so that slower ways are worth a try."""
        first = self.a.reshape(-1, *self.a.shape[-2:])[0]
        return 0 < self.penalty < max(1e-6, 1e-9 * float(np.vdot(first, first)))

    @property
    def suits_full_svd(self) -> bool:
        return bool(self.a.size * min(self.a.shape[-2:]) <= MOST_FOR_A_FULL_SVD)


def as_answer(problem: Problem, result: Any) -> Answer:  # noqa: ANN401
    match problem.operation:
        case "svd" | "top":
            arrays = dict(zip(("u", "s", "vt"), map(np.asarray, result), strict=True))
        case "path":
            arrays = dict(zip(("x", "loo"), map(np.asarray, result), strict=True))
        case "values":
            arrays = {"s": np.asarray(result)}
        case _:
            arrays = {"x": np.asarray(result)}
    if "s" in arrays:
        arrays["s"] = arrays["s"][..., None, :]
    return {name: array.reshape(-1, *array.shape[-2:]) for name, array in arrays.items()}


class Worker:
    """Answers each line of JSON on standard input with one on standard output, as ./solve does."""

    def __init__(self, methods_for: Callable[[Problem], Methods]) -> None:
        self.methods_for = methods_for
        self.results: dict[str, Any] = {}

    def load(self, operation: str, paths: list[str], triplets: int, penalties: list[float]) -> dict[str, Any]:
        arrays = [np.load(path) for path in paths]
        a, *b = (array[0] if len(array) == 1 else array for array in arrays)
        self.problem = Problem(operation, a, b[0] if b else np.empty(0), triplets, penalties)
        self.methods = self.methods_for(self.problem)
        self.results.clear()
        return {"methods": list(self.methods)}

    def run(self, method: str, calls: int) -> dict[str, Any]:
        function = self.methods[method]
        self.results.pop(method, None)  # freed off the clock
        start = time.perf_counter()
        for _ in range(calls):
            result = function()
        seconds = time.perf_counter() - start
        self.results[method] = result
        return {"seconds": seconds / calls}

    def save(self, method: str, folder: str) -> dict[str, Any]:
        answer = as_answer(self.problem, self.results[method])
        for name, array in answer.items():
            np.save(Path(folder) / f"result-{name}.npy", array)
        return {"saved": list(answer)}

    def serve(self, version: str) -> None:
        print(json.dumps({"version": version}), flush=True)
        for line in sys.stdin:
            request = json.loads(line)
            try:
                reply = getattr(self, request.pop("do"))(**request)
            except Exception as error:  # such as a Cholesky factorisation that breaks down
                reply = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(reply), flush=True)
