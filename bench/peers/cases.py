"""The cases of compare.py: a fixed table with goals, a seeded sample of other shapes, and ridgeless against itself."""

import math
from dataclasses import dataclass, replace

import numpy as np

from methods import MOST_FOR_A_FULL_SVD

OPERATIONS = {
    "svd": "SVD",
    "values": "Singular values",
    "top": "Leading triplets",
    "pinv": "Pseudoinverse",
    "lstsq": "Least squares",
    "ridge": "Ridge",
    "path": "Ridge path",
}
SAMPLED = ["svd", "values", "top", "pinv", "lstsq", "ridge"]
GREATEST_PENALTY = 1e4  # of a path
FEATURES = ["Gaussian", "Fourier", "tanh", "ReLU"]
LAWS = ["a power law", "an exponential fall", "a signal over noise"]


@dataclass(frozen=True)
class Case:
    """A problem. Its entries are Gaussian, unless it names other data or has a condition number."""

    operation: str  # a key of OPERATIONS
    rows: int
    cols: int
    members: int = 1
    precision: str = "float64"
    cifar: bool = False
    condition: float | None = None  # of the singular values that are not zero, which fall geometrically
    rank: int | None = None  # if deficient; it needs a condition number
    triplets: int = 0  # for "top"
    targets: int = 1
    penalty: float = 0.0
    penalties: int = 0  # of a path, which rise geometrically from that one
    features: str = ""  # one of FEATURES
    inputs: int = 0  # the dimension of the points that those are features of
    orders: int = 0  # of magnitude, between the units of a table's columns
    law: str = ""  # one of LAWS, for the singular values
    fall: float = 1.0  # from the first of those to the last that is wanted
    goal: float = 1.0  # the least ratio of the peer's time to ours

    @property
    def name(self) -> str:
        shape = f"{self.rows}×{self.cols}"
        parts = [
            f"Top {self.triplets}" if self.triplets else OPERATIONS[self.operation],
            "CIFAR-10" if self.cifar else "",
            f"{self.features} features in {self.inputs}-D" if self.features else "",
            f"a table in units 1e{self.orders} apart" if self.orders else "",
            f"{self.members}×({shape})" if self.members > 1 else shape,
            f"rank {self.rank}" if self.rank else "",
            f"{self.law} of {self.fall:.0e}" if self.law else "",
            f"κ = {self.condition:.0e}" if self.condition else "",
            f"{self.targets} targets" if self.targets > 1 else "",
            f"{self.penalties} λ from {self.penalty:g}" if self.penalties else "",
            f"λ = {self.penalty:g}" if self.penalty and not self.penalties else "",
            "float32" if self.precision == "float32" else "",
        ]
        return ", ".join(part for part in parts if part)

    @property
    def lambdas(self) -> list[float]:
        if not self.penalties:
            return [self.penalty]
        return [float(penalty) for penalty in np.geomspace(self.penalty, GREATEST_PENALTY, self.penalties)]

    def scaled(self, scale: float) -> "Case":
        def shrink(size: int, least: int) -> int:
            return max(min(size, least), round(size * scale))

        return replace(
            self,
            rows=shrink(self.rows, 8),
            cols=shrink(self.cols, 8),
            members=shrink(self.members, 2),
            rank=shrink(self.rank, 2) if self.rank else None,
            triplets=shrink(self.triplets, 1),
        )


TABLE = [
    Case("svd", 1500, 1500),
    Case("svd", 1500, 1500, precision="float32"),
    Case("svd", 1050, 3072, cifar=True, goal=1.5),
    Case("svd", 1050, 3072, cifar=True, precision="float32", goal=1.5),
    Case("svd", 300, 300),
    Case("values", 1500, 1500),
    Case("top", 10000, 3072, cifar=True, triplets=10, goal=1.5),
    Case("top", 10000, 3072, cifar=True, triplets=150, goal=1.5),
    Case("svd", 3, 3, members=200000, goal=5),
    Case("svd", 8, 8, members=40000, goal=4),
    Case("svd", 32, 32, members=4096, precision="float32", goal=4),
    Case("svd", 128, 128, members=128, goal=2),
    Case("pinv", 8, 6, members=50000, goal=4),
    Case("pinv", 1000, 1000, goal=3),
    Case("pinv", 2000, 1000, rank=200, condition=10, goal=3),
    Case("lstsq", 2000, 1000, rank=200, condition=10, targets=5, goal=1.5),
    Case("ridge", 40, 8, members=20000, penalty=0.1, goal=1.5),
    Case("ridge", 256, 64, members=1000, targets=4, penalty=0.1, precision="float32", goal=1.5),
    Case("ridge", 1000000, 20, penalty=0.1),
    Case("ridge", 10000, 3072, cifar=True, targets=10, penalty=1),
    Case("ridge", 10000, 3072, cifar=True, targets=10, penalty=1, precision="float32"),
]

# Each is set against the same numbers in float64. Where float32 arithmetic serves, it should be the faster.
SINGLE_AGAINST_DOUBLE = [
    replace(case, precision="float32", goal=1 / 1.5 if case.cifar or case.condition else 1)
    for case in [
        Case("ridge", 4000, 1024, cifar=True, targets=10, penalty=1),
        Case("ridge", 4000, 500, condition=1e6, penalty=1e-8),
        Case("ridge", 256, 64, members=500, condition=1e5, penalty=1e-6),
        Case("ridge", 40, 8, members=10000, condition=1e4, penalty=1e-6),
        Case("lstsq", 5000, 300, condition=1e4),
        Case("lstsq", 3000, 600, condition=1e9),
        Case("lstsq", 700, 700, condition=1e9),
        Case("lstsq", 40, 8, members=5000, condition=1e9),
        Case("pinv", 800, 500, condition=1e4),
        Case("svd", 1000, 400, condition=1e6),
        Case("top", 3000, 1000, condition=1e6, triplets=20),
        Case("ridge", 4000, 1000, penalty=1),
        Case("svd", 600, 600),
    ]
]

# Each target is also given as its own member of a batch of B, which may take twice as long.
BATCH_AGAINST_COLUMNS = [
    Case("ridge", 2000, 500, targets=200, penalty=1, goal=0.5),
    Case("ridge", 300, 1500, targets=100, penalty=1, precision="float32", goal=0.5),
    Case("ridge", 40, 8, targets=20000, penalty=0.1, goal=0.5),
    Case("lstsq", 600, 300, rank=100, condition=10, targets=100, goal=0.5),
]

# A rough model of a peer's seconds on two cores, which keeps the sample's cases short.
SAMPLE_SECONDS = 0.3
MOST_TARGET_ENTRIES = 5e6  # in B and X together
CUBIC_SECONDS = {"svd": 2e-10, "values": 1e-10, "top": 1e-10, "pinv": 2e-10, "lstsq": 1.5e-10, "ridge": 2e-11}


def seconds_per_long_row(operation: str, short: int) -> float:
    return 3e-8 * short + CUBIC_SECONDS[operation] * short**2


def seconds_per_member(operation: str, short: int, long: int) -> float:
    iteration = 0 if operation == "ridge" else 1e-7 * short**2
    return 3e-6 + iteration + long * seconds_per_long_row(operation, short)


def log_uniform(random: np.random.Generator, least: float, most: float) -> float:
    return math.exp(random.uniform(math.log(least), math.log(max(least, most))))


def draw_shape(random: np.random.Generator, operation: str) -> Case:
    """Draws the shorter side, then the longer, then the batch's length, each within the time that is left."""
    largest = max(n for n in range(2, 2001) if seconds_per_member(operation, n, n) <= SAMPLE_SECONDS)
    short = long = round(log_uniform(random, 8 if operation == "top" else 2, largest))
    if random.random() < 0.75:
        longest = min(1000 * short, SAMPLE_SECONDS / seconds_per_long_row(operation, short))
        long = round(log_uniform(random, short, longest))
    members = 1
    if random.random() < 0.6:
        members = round(log_uniform(random, 1, SAMPLE_SECONDS / seconds_per_member(operation, short, long)))
    rows, cols = (long, short) if random.random() < 0.6 else (short, long)
    return Case(operation, rows, cols, members, precision="float32" if random.random() < 0.35 else "float64")


def draw_spectrum(random: np.random.Generator, case: Case) -> Case:
    """Singular values stay clear of any cut-off, so that the right answer is not in doubt."""
    single = case.precision == "float32"
    kind = random.random()
    if kind < 0.2:
        return replace(case, rank=round(log_uniform(random, 1, min(case.rows, case.cols) - 1)), condition=10)
    if kind < 0.5:
        return replace(case, condition=10.0 ** int(random.integers(1, 4 if single else 10)))
    if single and case.operation in ("pinv", "lstsq"):  # some square Gaussians are singular in float32
        return replace(case, condition=10)
    return case


def draw_case(seed: int, index: int) -> Case:
    random = np.random.default_rng([seed, index])
    operation = SAMPLED[index % len(SAMPLED)]
    case = draw_spectrum(random, draw_shape(random, operation))
    if operation == "top":
        most = min(min(case.rows, case.cols) // 4, case.rank or case.rows)
        case = replace(case, triplets=round(log_uniform(random, 1, most)))
    if operation in ("lstsq", "ridge"):
        case = replace(case, targets=int(log_uniform(random, 1, min(16, case.cols))))
    if operation == "ridge":
        case = replace(case, penalty=10.0 ** int(random.integers(-3, 2)))
    if operation in ("lstsq", "ridge") and random.random() < 0.15:
        most_targets = MOST_TARGET_ENTRIES / (case.members * (case.rows + case.cols))
        case = replace(case, targets=max(case.targets, int(log_uniform(random, 1, most_targets))))
    return case


def sample(seed: int, count: int) -> list[Case]:
    """A longer sample begins with the shorter one."""
    return [draw_case(seed, index) for index in range(count)]


def draw_many_targets(seed: int, index: int) -> Case:
    """Here the normal equations are quickest, and are often just right enough to count."""
    random = np.random.default_rng([seed, index, 1])
    short = round(log_uniform(random, 2, 400))
    long = round(log_uniform(random, short, min(2000 * short, 3e5 / short)))
    rows, cols = (long, short) if random.random() < 0.5 else (short, long)
    single = random.random() < 0.35
    case = Case(
        "lstsq",
        rows,
        cols,
        precision="float32" if single else "float64",
        condition=float(round(log_uniform(random, 2, 3e3 if single else 1e6))),
        targets=round(log_uniform(random, 16, min(5000, 1e6 / (rows + cols)))),
    )
    return replace(case, operation="ridge", penalty=10.0 ** int(random.integers(-5, 1))) if index % 2 else case


def many_targets(seed: int, count: int) -> list[Case]:
    return [draw_many_targets(seed, index) for index in range(count)]


def draw_features(seed: int, index: int) -> Case:
    """Here the singular values mostly fall through the noise with no gap, so that no rank is the right one."""
    random = np.random.default_rng([seed, index, 2])
    short = round(log_uniform(random, 30, 1200))
    long = short if random.random() < 0.3 else round(log_uniform(random, short, min(30 * short, 2e6 / short)))
    rows, cols = (long, short) if random.random() < 0.6 else (short, long)
    targets, inputs = int(log_uniform(random, 1, 16)), int(random.integers(1, 5))
    case = Case("lstsq", rows, cols, targets=targets, features=FEATURES[index % len(FEATURES)], inputs=inputs)
    if index % 3 == 1:
        return replace(case, precision="float32")
    if index % 3 == 2:
        return replace(case, operation="ridge", penalty=10.0 ** int(random.integers(-13, -7)))
    return case


def random_features(seed: int, count: int) -> list[Case]:
    return [draw_features(seed, index) for index in range(count)]


def draw_table(seed: int, index: int) -> Case:
    """Here some columns depend on others, and their units differ."""
    random = np.random.default_rng([seed, index, 3])
    short = round(log_uniform(random, 12, 1000))
    long = round(log_uniform(random, short, min(300 * short, 2e6 / short)))
    rows, cols = (long, short) if random.random() < 0.8 else (short, long)
    members = round(log_uniform(random, 1, 2e5 / (rows * cols)))
    single = random.random() < 0.35
    orders = int(random.integers(1, 4 if single else 7))
    case = Case("lstsq", rows, cols, members, "float32" if single else "float64", orders=orders)
    if index % 4 == 3:
        return replace(case, operation="top", triplets=round(log_uniform(random, 1, short // 4)))
    case = replace(case, targets=int(log_uniform(random, 1, 16)))
    return replace(case, operation="ridge", penalty=10.0 ** int(random.integers(-6, 1))) if index % 4 == 2 else case


def tabular(seed: int, count: int) -> list[Case]:
    return [draw_table(seed, index) for index in range(count)]


def draw_path(seed: int, index: int) -> Case:
    """The data are Gaussian, graded, deficient or a table, in turn."""
    random = np.random.default_rng([seed, index, 4])
    short = round(log_uniform(random, 12 if index % 4 == 3 else 3, 800))
    long = round(log_uniform(random, short, min(2000 * short, 1e6 / short)))
    rows, cols = (long, short) if random.random() < 0.7 else (short, long)
    members = round(log_uniform(random, 1, 3e5 / (rows * cols))) if random.random() < 0.5 else 1
    penalties = round(log_uniform(random, 3, 60))
    most_targets = min(500, 2e7 / (members * rows * penalties)) if random.random() < 0.4 else 1
    case = Case(
        "path",
        rows,
        cols,
        members,
        "float32" if random.random() < 0.3 else "float64",
        targets=round(log_uniform(random, 1, most_targets)),
        penalty=10.0 ** int(random.integers(-6, 0)),
        penalties=penalties,
    )
    match index % 4:
        case 1:
            return replace(case, condition=10.0 ** int(random.integers(1, 7)))
        case 2:
            return replace(case, rank=round(log_uniform(random, 1, short - 1)), condition=10)
        case 3:
            return replace(case, orders=int(random.integers(1, 4)))
    return case


def ridge_paths(seed: int, count: int) -> list[Case]:
    return [draw_path(seed, index) for index in range(count)]


def draw_leading(seed: int, index: int) -> Case:
    """The values follow each law in turn, and fall no further than a few digits above the rounding."""
    random = np.random.default_rng([seed, index, 5])
    short = round(log_uniform(random, 40, 1700))
    long = round(log_uniform(random, short, min(50 * short, 6e6 / short, MOST_FOR_A_FULL_SVD / short**2)))
    rows, cols = (long, short) if random.random() < 0.6 else (short, long)
    single = random.random() < 0.35
    return Case(
        "top",
        rows,
        cols,
        precision="float32" if single else "float64",
        triplets=round(log_uniform(random, 2, short // 4)),
        law=LAWS[index % len(LAWS)],
        fall=float(f"{log_uniform(random, 2, 1e3 if single else 1e8):.0e}"),
    )


def leading(seed: int, count: int) -> list[Case]:
    return [draw_leading(seed, index) for index in range(count)]


def draw_hard_fit(seed: int, index: int) -> Case:
    """Two in three have any rank below the full one. The rest have a κ at which the normal equations fail."""
    random = np.random.default_rng([seed, index, 6])
    short = round(log_uniform(random, 100, 1500))
    long = short if random.random() < 0.3 else round(log_uniform(random, short, min(8 * short, 3e6 / short)))
    rows, cols = (long, short) if random.random() < 0.6 else (short, long)
    case = Case("lstsq", rows, cols, targets=int(log_uniform(random, 1, 16)))
    if index % 3 == 2:
        return replace(case, condition=10.0 ** int(random.integers(8, 12)))
    return replace(
        case,
        precision="float32" if index % 3 == 1 else "float64",
        rank=int(random.integers(1, short)),
        condition=10.0 ** int(random.integers(1, 3)),
    )


def hard_fits(seed: int, count: int) -> list[Case]:
    return [draw_hard_fit(seed, index) for index in range(count)]
