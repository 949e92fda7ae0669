"""Times one case of compare.py: the sides take turns, and each is given its best turn."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from accuracy import Accuracy, Judge, gap
from cases import Case
from inputs import Inputs, make_inputs
from methods import Answer
from outcomes import Entry, Outcome
from processes import Process, Side, ours

TURN_SECONDS = 0.01  # a turn repeats a quicker call for this long
WARM_SECONDS = 0.05  # a first call that is quicker than this may be mostly start-up
CLEARLY_SLOWER = 1.3  # than the fastest right peer; such a peer gets no more turns
PROFILE_SECONDS = 2


@dataclass
class Runner:
    """A side, and the seconds per call of its turns so far."""

    name: str
    side: Side
    turns: list[float] = field(default_factory=list)

    @property
    def best(self) -> float:
        return min(self.turns)

    def warm_up(self) -> None:
        self.turns.append(self.side())
        if self.best < WARM_SECONDS:
            self.turns.append(self.side())
            self.take_turn()

    def take_turn(self) -> None:
        self.turns.append(self.side(math.ceil(TURN_SECONDS / self.best)))


@dataclass(frozen=True)
class Track:
    """What all cases share."""

    folder: Path  # scratch: the built ./solve, inputs and results
    data_dir: Path
    threads: int
    repeats: int | None
    profiles: Path | None
    workers: Callable[[], list[Process]]  # starts them at the first call

    def save(self, inputs: Inputs) -> list[Path]:
        paths = []
        for name, array in (("a", inputs.a), ("b", inputs.b)):
            if array is not None:
                paths.append(self.folder / f"{name}.npy")
                np.save(paths[-1], np.ascontiguousarray(array))
        return paths

    @contextmanager
    def ridgeless(self, case: Case, paths: list[Path]) -> Iterator[Runner]:
        flags = f"-rank={case.triplets}", "-lambda=" + ",".join(map(str, case.lambdas))
        with ours(self.folder, self.threads, case.operation, *flags, *paths) as side:
            runner = Runner("ridgeless", side)
            runner.warm_up()
            yield runner

    def take_turns(self, runners: list[Runner]) -> None:
        """Slower cases get fewer turns: about a second's worth, from 2 to 5, or 1 if each side takes over a second."""
        each = sum(runner.best for runner in runners) / len(runners)
        turns = 1 if each > 1 else min(5, max(2, int(0.5 / each)))
        for _ in range(self.repeats or turns):
            for runner in runners:
                runner.take_turn()

    def profile(self, case: Case, us: Runner) -> None:
        if self.profiles:
            name = re.sub(r"[^a-z0-9.]+", "-", case.name.lower().replace("×", "x")).strip("-")
            calls = math.ceil(PROFILE_SECONDS / us.best)
            us.side.process.ask("run", method=us.side.method, calls=calls, profile=f"{self.profiles / name}.pprof")

    def try_peers(self, case: Case, paths: list[Path]) -> tuple[list[Runner], dict[str, str]]:
        """Returns the peers that gave an answer, fastest first, and why the others gave none."""
        peers, failures = [], {}
        problem = {"operation": case.operation, "triplets": case.triplets, "penalties": case.lambdas}
        for worker in self.workers():
            for method in worker.ask("load", paths=list(map(str, paths)), **problem)["methods"]:
                peer = Runner(method, Side(worker, method, self.folder))
                try:
                    peer.warm_up()
                    peers.append(peer)
                except ArithmeticError as error:
                    failures[method] = str(error)
        return sorted(peers, key=lambda peer: peer.best), failures

    def against_peers(self, case: Case, earlier: Outcome | None) -> Outcome:
        """Sets ridgeless against the fastest peer whose answer is right, or against an earlier run's."""
        inputs = make_inputs(case, self.data_dir)
        judge, paths = Judge(case, inputs), self.save(inputs)
        peers, rejected = ([], earlier.rejected) if earlier else self.try_peers(case, paths)
        contenders: list[tuple[Runner, Accuracy]] = []
        peer_answer: Answer = {}
        for peer in peers:
            if contenders and peer.best > CLEARLY_SLOWER * contenders[0][0].best:
                break
            answer = peer.side.answer()
            accuracy = judge(answer)
            if judge.is_right(accuracy):
                contenders.append((peer, accuracy))
                peer_answer = answer
            else:
                rejected[peer.name] = f"its error is {accuracy.error:.1e}"
        if not contenders and not earlier:
            raise ArithmeticError(f"no peer is right: {rejected}")

        with self.ridgeless(case, paths) as us:
            self.take_turns([us, *(peer for peer, _ in contenders)])
            our_answer = us.side.answer()
            self.profile(case, us)
        accuracy = judge(our_answer)
        if "s" in peer_answer:  # residuals cannot tell that the values are the leading ones
            accuracy = replace(accuracy, error=max(accuracy.error, gap(our_answer["s"], peer_answer["s"])))

        entries = [Entry(peer.name, peer.best, theirs) for peer, theirs in contenders]
        fastest = earlier.peer if earlier else min(entries, key=lambda entry: entry.seconds)
        return Outcome(
            case,
            ours=Entry(us.name, us.best, accuracy),
            peer=fastest,
            sound=judge.is_right(accuracy) and judge.is_comparable(accuracy, fastest.accuracy),
            tried=earlier.tried if earlier else {peer.name: peer.best for peer in peers},
            rejected=rejected,
            reused=earlier is not None,
        )

    def against_float64(self, case: Case) -> Outcome:
        single = make_inputs(case, self.data_dir)
        double = Inputs(single.a.astype(np.float64), None if single.b is None else single.b.astype(np.float64))
        return self.against_itself(case, Judge(case, single), single, double, "the same numbers in float64")

    def against_columns(self, case: Case) -> Outcome:
        columns = make_inputs(case, self.data_dir)
        assert columns.b is not None
        batch = Inputs(columns.a, columns.b.T)  # (1, rows, targets) becomes (targets, rows, 1)
        return self.against_itself(case, Judge(case, columns), batch, columns, "the targets as columns")

    def against_itself(self, case: Case, judge: Judge, tested: Inputs, baseline: Inputs, name: str) -> Outcome:
        with self.ridgeless(case, self.save(tested)) as us, self.ridgeless(case, self.save(baseline)) as other:
            self.take_turns([us, other])
            our_answer, other_answer = us.side.answer(), other.side.answer()
            self.profile(case, us)
        if tested.b is not None and len(tested.b) > len(tested.a):
            our_answer["x"] = our_answer["x"].T  # back to columns
        accuracy, other_accuracy = judge(our_answer), judge(other_answer)
        # Rounding the data to float32 moves the solution, and then neither side can find the planted one.
        sound = judge.is_right(accuracy) or accuracy.error <= 10 * other_accuracy.error
        return Outcome(case, Entry(us.name, us.best, accuracy), Entry(name, other.best, other_accuracy), sound)
