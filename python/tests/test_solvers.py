"""The solvers against NumPy's. With the CUDA double on the library path, "auto" runs them on that."""

import os
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

import ridgeless as rl


def close(actual: Any, expected: Any, tolerance: float = 1e-10) -> None:
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def normal_equations(a: Any, b: Any, lam: float) -> Any:
    return np.linalg.solve(a.mT @ a + lam * np.eye(a.shape[-1]), a.mT @ b)


def test_the_backend_under_test_opens() -> None:
    close(rl.pinv([[2.0]], backend=os.environ.get("RIDGELESS_TEST_BACKEND", "cpu")), [[0.5]])


@pytest.mark.parametrize("shape", [(4, 4), (7, 3), (3, 7), (2, 3, 9, 5), (300, 280), (1, 1), (5, 1, 1, 6)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_decompositions(rng: Generator, shape: tuple[int, ...], dtype: Any, tolerance: float) -> None:
    a = rng.normal(size=shape).astype(dtype)
    u, s, vh = rl.svd(a)
    inverse = rl.pinv(a)
    assert {u.dtype, s.dtype, vh.dtype, inverse.dtype} == {np.dtype(dtype)}
    close(u * s[..., None, :] @ vh, a, tolerance)
    close(s, np.linalg.svdvals(a), tolerance)
    close(rl.svdvals(a), s, tolerance)
    close(inverse, np.linalg.pinv(a.astype(float), rtol=1e-12), tolerance)
    assert_array_equal(rl.matrix_rank(a), np.linalg.matrix_rank(a), strict=True)


@pytest.mark.parametrize("shape", [(2, 9, 4), (4, 9), (70, 20), (3, 30, 4), (2, 3, 40), (5, 1)])
def test_full_matrices_are_orthogonal_at_any_rank(rng: Generator, shape: tuple[int, ...]) -> None:
    a = rng.normal(size=(*shape[:-1], 2)) @ rng.normal(size=(2, shape[-1]))
    u, s, vh = rl.svd(a, full_matrices=True)
    k = s.shape[-1]
    close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a)
    for q, size in ((u, shape[-2]), (vh, shape[-1])):
        close(q @ q.mT, np.broadcast_to(np.eye(size), (*shape[:-2], size, size)))


def test_rank_truncates(rng: Generator) -> None:
    a = rng.normal(size=(2, 60, 40)) * 0.7 ** np.arange(40)
    left, values, right = np.linalg.svd(a)
    u, s, vh = rl.svd(a, rank=3)
    close(u * s[:, None] @ vh, left[..., :3] * values[:, None, :3] @ right[:, :3], 1e-8)
    close(rl.svd(a, compute_uv=False, rank=3), values[:, :3])


LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "fortran": np.asfortranarray,
    "gaps": lambda a: np.repeat(np.repeat(a, 2, -1), 3, -2)[..., ::3, ::2],
    "batch gaps": lambda a: np.repeat(a, 2, 1)[:, ::2],
    "batch swapped": lambda a: a.swapaxes(0, 1).copy().swapaxes(0, 1),
    "batch last": lambda a: a.transpose(2, 3, 0, 1).copy().transpose(2, 3, 0, 1),
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), offset=1).reshape(a.shape),
    "integers": lambda a: a.astype(np.int16),
    "objects": lambda a: a.astype(object),
    "lists": lambda a: a.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layout_does_not_matter(rng: Generator, layout: Callable[[Any], Any]) -> None:
    a, b = rng.integers(-99, 99, (2, 3, 8, 5)) * 1.0, rng.integers(-99, 99, (2, 3, 8, 2)) * 1.0
    close(rl.ridge(layout(a), layout(b), 0.5), normal_equations(a, b, 0.5))
    close(rl.svdvals(layout(a)), np.linalg.svdvals(a))
    close(rl.lstsq(layout(a), layout(b)).residuals, ((a @ np.linalg.pinv(a) @ b - b) ** 2).sum(-2))


@pytest.mark.parametrize(
    ("of_a", "of_b"), [((), (3,)), ((3,), ()), ((4, 1), (3,)), ((2, 1, 3), (5, 1)), ((1,), (1, 1)), ((0, 1), (2,))]
)
def test_batches_broadcast(rng: Generator, of_a: tuple[int, ...], of_b: tuple[int, ...]) -> None:
    a, b = rng.normal(size=(*of_a, 7, 4)), rng.normal(size=(*of_b, 7, 2))
    batch = np.broadcast_shapes(of_a, of_b)
    close(rl.ridge(a, b, 0.3), normal_equations(a, b, 0.3))
    close(rl.ridge_path(a, b, [0.3, 2]).x, np.stack([normal_equations(a, b, lam) for lam in (0.3, 2)], -3))
    fit = rl.lstsq(a, b)
    close(fit.x, normal_equations(a, b, 0))
    close(fit.s, np.broadcast_to(np.linalg.svdvals(a), (*batch, 4)))


def test_repeated_entries_are_read(rng: Generator) -> None:
    a = np.broadcast_to(rng.normal(size=(5, 3)), (4, 5, 3))
    close(rl.pinv(a), np.linalg.pinv(a))
    close(rl.ridge(a, np.ones(5), 1), normal_equations(a, np.ones((5, 1)), 1)[..., 0])
    close(rl.svdvals(np.broadcast_to(1.0, (4, 4))), [4, 0, 0, 0])


def test_a_batch_longer_than_one_run(rng: Generator) -> None:
    a = rng.uniform(1, 2, size=(2**18 + 5, 1, 1))
    close(rl.pinv(a, backend="cpu"), 1 / a)


def test_mixed_precisions_give_float64(rng: Generator) -> None:
    a, b = rng.normal(size=(9, 3)).astype(np.float32), rng.normal(size=9)
    for ours, theirs in zip(rl.lstsq(a, b), np.linalg.lstsq(a, b), strict=True):
        close(ours, theirs)
    assert rl.ridge(a, b.astype(np.float32), 0.1).dtype == np.float32


def test_penalties_and_tolerances_may_vary(rng: Generator) -> None:
    a, b = rng.normal(size=(2, 8, 4)), rng.normal(size=(2, 8, 2))
    close(rl.ridge(a, b, [0.1, 3])[..., 1:], normal_equations(a, b[..., 1:], 3))
    close(rl.ridge(a, b, [[0.1], [3.0]])[1], normal_equations(a[1], b[1], 3))
    rtol = np.array([0.1, 0.7])
    close(rl.pinv(a, rtol=rtol), np.linalg.pinv(a, rtol=rtol))
    assert_array_equal(rl.matrix_rank(a, rtol=rtol), np.linalg.matrix_rank(a, rtol=rtol))
    assert_array_equal(rl.matrix_rank(a, tol=[2, 9]), np.linalg.matrix_rank(a, tol=np.array([2, 9])))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("options", [{}, {"intercept": True}, {"weights": np.arange(8.0)}, {"kernel": True}])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_each_member_has_its_own_penalty(
    rng: Generator, shared: bool, options: dict[str, Any], dtype: Any, tolerance: float
) -> None:
    lams = np.array([0.1, 7, 0, 1e-3, 1e-300, 1e300, 2, 2, 0])
    a, b = rng.normal(size=(1 if shared else 9, 8, 4)), rng.normal(size=(9, 8, 2)).astype(dtype)
    a = (a @ a.mT + np.eye(8) if "kernel" in options else a).astype(dtype)
    alone = [rl.ridge(a[i % len(a)], b[i], lam, **options) for i, lam in enumerate(lams)]
    close(rl.ridge(a, b, lams[:, None], **options), alone, tolerance)


def test_members_with_their_own_penalties_fail_alone(rng: Generator) -> None:
    a, b, lams = rng.normal(size=(4, 8, 3)), rng.normal(size=(4, 8, 1)), np.array([[1.0], [0], [2], [4]])
    weights = np.ones((4, 8))
    weights[3, 5] = -3
    with pytest.raises(rl.BatchError, match="it is -3") as caught:
        rl.ridge(a, b, lams, weights=weights)
    assert_array_equal(caught.value.failed, [False, False, False, True])
    close(caught.value.result[2], normal_equations(a[2], b[2], 2))
    with pytest.raises(ValueError, match="the penalty is -2"):
        rl.ridge(a, b, lams * [[1], [1], [-1], [1]])


@pytest.mark.parametrize(("weight", "lam"), [(1e300, 1e-20), (1e-305, 1e25)])
def test_own_penalties_take_weights_of_any_size(rng: Generator, weight: float, lam: float) -> None:
    a, b, lams = rng.normal(size=(3, 8, 3)), 1e200 * rng.normal(size=(3, 8, 1)), np.array([1.0, lam, 2])
    weights = np.ones((3, 8)) * [[1], [weight], [1]]
    alone = np.array([rl.ridge(a[i], b[i], lams[i], weights=weights[i]) for i in range(3)])
    close(rl.ridge(a, b, lams[:, None], weights=weights) / alone, np.ones_like(alone))


def test_intercept_weights_and_kernels(rng: Generator) -> None:
    a, b, weights = rng.normal(size=(12, 3)), rng.normal(size=12), rng.uniform(size=(2, 12))
    design = np.c_[a, np.ones(12)]
    for x, w in zip(rl.ridge(a, b, 0.2, intercept=True, weights=weights), weights, strict=True):
        close(x, np.linalg.solve(design.T * w @ design + np.diag([0.2, 0.2, 0.2, 0]), design.T * w @ b))
    close(rl.ridge(a @ a.T, b, 0.2, kernel=True), np.linalg.solve(a @ a.T + 0.2 * np.eye(12), b))
    close(rl.ridge(a[:, :0], b, 0.2, intercept=True), [b.mean()])


def test_leave_one_out_equals_refitting(rng: Generator) -> None:
    a, lams = rng.normal(size=(15, 4)), [0, 0.5, 5, 1e9]
    b = a @ rng.normal(size=(4, 2)) + rng.normal(size=(15, 2))

    def error(i: int, lam: float) -> Any:
        return (a[i] @ normal_equations(np.delete(a, i, 0), np.delete(b, i, 0), lam) - b[i]) ** 2

    expected = np.array([np.mean([error(i, lam) for i in range(15)], 0) for lam in lams])
    path = rl.ridge_path(a, b, lams, keep="best")
    close(path.loo, expected)
    assert path.best == expected.sum(1).argmin()
    close(path.x, normal_equations(a, b, lams[path.best]))
    assert_array_equal(rl.ridge_path(a, b, lams, keep="best-per-target").best, expected.argmin(0))
    assert [np.shape(part) for part in rl.ridge_path(a, b[:, 0], lams)] == [(4, 4), (4,), (4,), ()]


def test_lstsq_finds_the_rank_of_dependent_columns(rng: Generator) -> None:
    a, b = rng.normal(size=(6, 3)) @ rng.normal(size=(3, 4)), rng.normal(size=6)
    for ours, theirs in zip(rl.lstsq(a, b), np.linalg.lstsq(a, b), strict=True):
        close(ours, theirs)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (0, 4, 3), (2, 0, 3)])
def test_empty_arrays(shape: tuple[int, ...]) -> None:
    a = np.ones(shape)
    for full in (False, True):
        for ours, theirs in zip(rl.svd(a, full), np.linalg.svd(a, full), strict=True):
            close(ours, theirs)
    close(rl.pinv(a), np.linalg.pinv(a))
    close(rl.ridge(a, np.ones(shape[-2]), 1), np.zeros((*shape[:-2], shape[-1])))


def test_reports_describe_each_member() -> None:
    a = np.array([np.diag([4.0, 2, 1]), np.diag([6.0, 2, 0])])
    _, report = rl.pinv(a, route="svd", report=True)
    assert report.route.tolist() == ["svd", "svd"]
    assert report.rank.tolist() == [3, 2]
    close(report.condition, [4, 3])
    assert rl.ridge(a[0], np.ones(3), 1, report=True)[1].route == "cholesky"


def test_a_failed_member_does_not_lose_the_others(rng: Generator) -> None:
    a = rng.normal(size=(3, 1, 5, 4))
    b = rng.normal(size=(2, 5, 1))
    expected = normal_equations(a, b, 1)
    a[1, 0, 2, 3], expected[1] = np.nan, np.nan
    with pytest.raises(rl.LinAlgError, match=r"2 of 6 members, such as member \(1, 0\)") as caught:
        rl.ridge(a, b, 1, report=True)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, rl.BatchError)
    assert error.failed.tolist() == [[False, False], [True, True], [False, False]]
    x, report = error.result
    close(x, expected)
    assert_array_equal(report.route == "failed", error.failed)


def test_notices_are_warnings_at_the_callers_line(rng: Generator) -> None:
    a = rng.normal(size=(9, 2))
    with pytest.warns(rl.RidgelessWarning, match="dropped 1 direction") as caught:
        rl.ridge(np.c_[a, a[:, 0]], a[:, 1], 0)
    assert caught[0].filename == __file__
    with pytest.warns(rl.RidgelessWarning, match="add smaller values"):
        rl.ridge_path(a, a[:, 1], [1, 2], keep="best")


EYE, HUGE = np.eye(3), np.broadcast_to(1.0, (10**6, 10**6))

REFUSALS: list[tuple[type[Exception], str, Callable[[], Any]]] = [
    (rl.LinAlgError, "two-dimensional", lambda: rl.svd([1, 2])),
    (rl.LinAlgError, "Incompatible dimensions", lambda: rl.ridge(EYE, [1, 2], 1)),
    (rl.LinAlgError, "Incompatible dimensions", lambda: rl.ridge(EYE, 1, 1)),
    (rl.LinAlgError, "kernel matrix", lambda: rl.ridge(EYE[:, :2], EYE, 1, kernel=True)),
    (rl.LinAlgError, "ill-conditioned", lambda: rl.pinv(np.ones((3, 3)), route="cholesky")),
    (ValueError, "holds complex128", lambda: rl.svd(EYE * 1j)),
    (ValueError, "real numbers", lambda: rl.svd([["a"]])),
    (ValueError, "real numbers", lambda: rl.svd(np.array([[{}]]))),
    (ValueError, "masked", lambda: rl.svd(np.ma.masked_equal(EYE, 0))),
    (ValueError, "do not broadcast", lambda: rl.ridge(np.ones((2, 3, 3)), np.ones((4, 3, 1)), 1)),
    (ValueError, "penalty is -1", lambda: rl.ridge(EYE, EYE, -1)),
    (ValueError, "ridge_path", lambda: rl.ridge(EYE, EYE, [1, 2])),
    (ValueError, "at least one penalty", lambda: rl.ridge_path(EYE, EYE, [])),
    (ValueError, "keep=", lambda: rl.ridge_path(EYE, EYE, [1], keep="some")),
    (ValueError, "weight", lambda: rl.ridge(EYE, EYE, 1, weights=[1, 1])),
    (ValueError, "weight", lambda: rl.ridge(EYE, EYE, 1, weights=[1, 1, -1])),
    (ValueError, "rank from 1 to 3", lambda: rl.svd(EYE, rank=0)),
    (ValueError, "rank cannot be", lambda: rl.svd(EYE, rank=10**30)),
    (ValueError, "tolerance is NaN", lambda: rl.pinv(EYE, rtol=np.nan)),
    (ValueError, "unknown route", lambda: rl.pinv(EYE, route="lu")),
    (ValueError, "unknown backend", lambda: rl.pinv(EYE, backend="tpu")),
    (ValueError, "usable size", lambda: rl.pinv(EYE, backend=rl.Backend(memory="much"))),
    (MemoryError, "the results", lambda: rl.pinv(HUGE)),
    (MemoryError, "the work", lambda: rl.matrix_rank(HUGE)),
    (MemoryError, "memory", lambda: rl.svd(HUGE, rank=1)),
    (MemoryError, "the results", lambda: rl.svdvals(np.broadcast_to(1.0, (10**15, 2, 2)))),
    (MemoryError, "memory", lambda: rl.svd(np.eye(300), backend=rl.Backend("cpu", memory="64kB"))),
]


@pytest.mark.parametrize(("kind", "message", "call"), REFUSALS)
def test_bad_input_is_refused(kind: type[Exception], message: str, call: Callable[[], Any]) -> None:
    with pytest.raises(kind, match=message):
        call()


def test_random_shapes_and_strides_match_contiguous_copies(rng: Generator) -> None:
    memory = rng.normal(size=4096)

    def strided(*shape: int) -> Any:
        strides = 8 * rng.integers(-3, 40, len(shape)) * rng.integers(0, 8, len(shape)).astype(bool)
        return np.lib.stride_tricks.as_strided(memory[1024:], shape, strides, writeable=False)

    for _ in range(200):
        m, n, k, *batch = rng.integers(0, 5, rng.integers(3, 6))
        a, b = strided(*batch, m, n), strided(*batch[1:], m, k)
        close(rl.ridge(a, b, 1), normal_equations(a.copy(), b.copy(), 1))
        u, s, vh = rl.svd(a)
        close(u * s[..., None, :] @ vh, a)
        close(rl.lstsq(a, b, 1e-6).x, np.linalg.pinv(a, rtol=1e-6) @ b, 1e-7)
