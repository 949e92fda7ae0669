"""Makes a case's data. The numbers depend on the case alone, so that times from different runs can be compared."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.fft import dct

from cases import Case
from methods import Array

CIFAR_PIXELS = 3072
LARGEST_PLANTED = 10.0


@dataclass(frozen=True)
class Inputs:
    """Every array has a batch axis. A regression has targets, and the solution that they were made from."""

    a: Array
    b: Array | None = None
    x: Array | None = None


def cifar(data_dir: Path, images: int, pixels: int) -> Array:
    """The first training images as rows, divided by 255."""
    path = data_dir / "cifar-10-batches-bin/data_batch_1.bin"
    records = np.fromfile(path, np.uint8, images * (1 + CIFAR_PIXELS)).reshape(images, -1)
    return records[None, :, 1 : 1 + pixels] / 255.0


def mix_columns(random: np.random.Generator, a: Array) -> Array:
    """Multiplies each member on the right by its own orthogonal matrix, at far less cost than a QR."""
    for _ in range(2):
        v = random.standard_normal((len(a), 1, a.shape[2]))
        v /= np.linalg.norm(v, axis=2, keepdims=True)
        a = a - 2 * (a @ v.mT) * v
        a = dct(a * np.sign(v), axis=2, norm="ortho")
    return a


def values_by_law(case: Case) -> Array:
    """They start at 1, and the last triplet's is about 1/fall. A signal has half of the triplets."""
    short, k = min(case.rows, case.cols), max(case.triplets, 2)
    j = np.arange(short, dtype=np.float64)
    values: Array
    match case.law:
        case "a power law":
            values = case.fall ** -(np.log1p(j) / np.log(k))
        case "an exponential fall":
            values = case.fall ** -(j / (k - 1))
        case _:
            noise = (1 - 0.95 * (j / short) ** (2 / 3)) / case.fall
            values = np.maximum(noise, np.where(j < k // 2, 1 - j / k, 0))
    return values


def planted(random: np.random.Generator, case: Case, values: Array) -> Array:
    rank = len(values)
    diagonal = np.arange(rank)
    right = np.zeros((case.members, rank, case.cols))
    right[:, diagonal, diagonal] = LARGEST_PLANTED * values
    transposed = np.zeros((case.members, case.cols, case.rows))
    transposed[:, :, :rank] = mix_columns(random, right).mT
    return mix_columns(random, transposed).mT


def features(random: np.random.Generator, case: Case) -> Array:
    """A row for each random point, and a column for each random centre or direction."""
    points = random.uniform(-1, 1, (case.members, case.rows, case.inputs))
    centres = random.standard_normal((case.members, case.inputs, case.cols))
    products, biases = points @ centres, random.standard_normal(case.cols)
    values: Array
    match case.features:
        case "Gaussian":
            values = np.exp(-np.square(points[..., None] - centres[:, None] / 2).sum(axis=2))
        case "Fourier":
            values = np.cos(3 * (products + biases))
        case "tanh":
            values = np.tanh(products + biases)
        case _:
            values = np.maximum(products + biases, 0)
    return values


def table(random: np.random.Generator, case: Case) -> Array:
    """Half of the columns are full sets of dummy variables. The rest are uncentred measurements, and a sum of two."""
    shape, dummies = (case.members, case.rows), case.cols // 2
    units = 10.0 ** random.uniform(0, case.orders, case.cols)
    a: Array = (random.standard_normal((*shape, case.cols)) + random.uniform(0, 5, case.cols)) * units
    for columns in np.array_split(np.arange(dummies), min(4, dummies // 2)):
        frequencies = 1 / np.arange(1, len(columns) + 1)
        levels = random.choice(columns, shape, p=frequencies / frequencies.sum())
        a[..., columns] = levels[..., None] == columns
    a[..., -1] = a[..., -2] + a[..., -3]
    return a


def project(columns: Array, vectors: Array) -> Array:
    """Returns the part of the vectors that lies in the span of the independent columns."""
    q = np.linalg.qr(np.asarray(columns, dtype=np.float64)).Q
    inside: Array = q @ (q.mT @ vectors)
    return inside


def regression(random: np.random.Generator, case: Case, a: Array) -> tuple[Array, Array]:
    """Returns targets, and their solution of minimum norm."""
    y = random.standard_normal((case.members, case.rows, case.targets))
    if case.penalty > 0 or case.rank or case.features or case.orders:
        x = (y.mT @ a).mT  # for any Y, AᵀY solves for the targets A·AᵀY + λY
        b = a @ x + case.penalty * y
        if case.penalty == 0 and case.rank:
            # Real targets are not fitted exactly. If these were, singular normal equations could pass as right.
            spanning = a @ random.standard_normal((case.members, case.cols, case.rank))
            b += y - project(spanning, y)
        return b, x
    # This X tests the weak directions as much as the strong.
    drawn = random.standard_normal((case.members, case.cols, case.targets))
    solution = project(a.mT, drawn) if case.rows < case.cols else drawn
    return a @ solution, solution


def noisy_targets(random: np.random.Generator, case: Case, a: Array) -> Array:
    """Half signal and half noise, so that the best penalty is seldom at an end."""
    signal = a @ random.standard_normal((case.members, case.cols, case.targets))
    targets: Array = signal / signal.std() + random.standard_normal(signal.shape)
    return targets


def make_inputs(case: Case, data_dir: Path) -> Inputs:
    random = np.random.default_rng(zlib.crc32(case.name.encode()))
    if case.cifar:
        a = cifar(data_dir, case.rows, case.cols)
    elif case.features:
        a = features(random, case)
    elif case.orders:
        a = table(random, case)
    elif case.condition:
        a = planted(random, case, np.geomspace(1, 1 / case.condition, case.rank or min(case.rows, case.cols)))
    elif case.law:
        a = planted(random, case, values_by_law(case))
    else:
        a = random.standard_normal((case.members, case.rows, case.cols))
    a = np.ascontiguousarray(a, dtype=case.precision)
    if case.operation == "path":
        return Inputs(a, noisy_targets(random, case, a).astype(case.precision))
    if case.operation not in ("lstsq", "ridge"):
        return Inputs(a)

    b, x = regression(random, case, a)
    return Inputs(a, b.astype(case.precision), x)
