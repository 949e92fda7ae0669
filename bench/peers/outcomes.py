"""What compare.py finds, as Markdown, as JSON and as a plot."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from accuracy import Accuracy
from cases import OPERATIONS, Case

HEADING = "| Case | Against | Ours, s | Theirs, s | Ratio | Goal | Met | Our residual | Theirs |\n|" + "---|" * 9


@dataclass(frozen=True)
class Entry:
    name: str
    seconds: float
    accuracy: Accuracy

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Entry":
        return Entry(stored["name"], stored["seconds"], Accuracy(**stored["accuracy"]))


@dataclass(frozen=True)
class Outcome:
    case: Case
    ours: Entry
    peer: Entry
    sound: bool  # our answer is right, and our residual is near enough to the peer's
    tried: dict[str, float] = field(default_factory=dict)  # every peer's seconds
    rejected: dict[str, str] = field(default_factory=dict)  # why a peer does not count
    reused: bool = False  # the peers' figures are from an earlier run

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        return self.sound and self.ratio >= self.case.goal

    def row(self) -> str:
        verdict = "yes" if self.met else "no" if self.sound else f"inaccurate: error {self.ours.accuracy.error:.0e}"
        cells = [
            self.case.name,
            self.peer.name + (" †" if self.reused else ""),
            f"{self.ours.seconds:.3g}",
            f"{self.peer.seconds:.3g}",
            f"{self.ratio:.2f}",
            f"{self.case.goal:.2g}",
            verdict,
            f"{self.ours.accuracy.residual:.0e}",
            f"{self.peer.accuracy.residual:.0e}",
        ]
        return "| " + " | ".join(cells) + " |"

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Outcome":
        ours, peer = Entry.from_json(stored["ours"]), Entry.from_json(stored["peer"])
        rest = {key: stored[key] for key in ("sound", "tried", "rejected", "reused")}
        return Outcome(Case(**stored["case"]), ours, peer, **rest)


def summary(outcomes: list[Outcome]) -> str:
    mean = statistics.geometric_mean(outcome.ratio for outcome in outcomes)
    worst = min(outcomes, key=lambda outcome: outcome.ratio)
    met, inaccurate = sum(outcome.met for outcome in outcomes), sum(not outcome.sound for outcome in outcomes)
    lines = [
        f"Geometric mean {mean:.2f}. Of {len(outcomes)} cases, {met} meet their goals and {inaccurate} are inaccurate.",
        f"The worst ratio is {worst.ratio:.2f}: {worst.case.name}.",
    ]
    if any(outcome.reused for outcome in outcomes):
        lines.append("† The peer's figures are from an earlier run.")
    return "\n".join(lines)


@dataclass
class Record:
    """A whole run."""

    machine: str
    versions: list[str]
    parts: dict[str, list[Outcome]] = field(default_factory=dict)

    def against_peers(self) -> list[Outcome]:
        parts = ("table", "sample", "targets", "features", "tabular", "paths", "leading", "singular")
        return [outcome for part in parts for outcome in self.parts.get(part, [])]

    def write(self, path: Path) -> None:
        parts = {
            part: [{"name": outcome.case.name, "ratio": outcome.ratio} | asdict(outcome) for outcome in outcomes]
            for part, outcomes in self.parts.items()
        }
        stored = {"machine": self.machine, "versions": self.versions, "parts": parts}
        path.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

    @staticmethod
    def read(path: Path) -> "Record":
        stored = json.loads(path.read_text(encoding="utf-8"))
        parts = {part: list(map(Outcome.from_json, outcomes)) for part, outcomes in stored["parts"].items()}
        return Record(stored["machine"], stored["versions"], parts)

    def plot(self, path: Path) -> None:
        """Draws each case's ratio against the shorter side of its matrices."""
        from matplotlib.figure import Figure  # only this needs matplotlib

        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        for colour, (operation, label) in enumerate(OPERATIONS.items()):
            for batched, marker in ((False, "o"), (True, "^")):
                shown = [
                    outcome
                    for outcome in self.against_peers()
                    if outcome.case.operation == operation and (outcome.case.members > 1) == batched
                ]
                sizes = [min(outcome.case.rows, outcome.case.cols) for outcome in shown]
                ratios = [outcome.ratio for outcome in shown]
                axes.plot(sizes, ratios, marker, color=f"C{colour}", alpha=0.8, label="" if batched else label)
        axes.plot([], [], "^", color="grey", label="A batch")
        axes.axhline(1, color="black", linewidth=0.8)
        axes.loglog(base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="Shorter side of a matrix", ylabel="The fastest peer's time over ours", title=self.machine)
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(path, dpi=110)
