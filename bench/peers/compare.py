"""Sets ridgeless against the fastest of NumPy, SciPy and PyTorch whose answer is right, and prints Markdown tables.

The exit status is 1 if a case fails or one of our answers is inaccurate. A missed goal is only reported.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

import cases
from cases import Case
from harness import ROOT, our_version, processor
from outcomes import HEADING, Outcome, Record, summary
from processes import Process, started
from race import Track

PARTS = {
    "table": "Everyday cases",
    "sample": "A random sample of shapes",
    "targets": "Ill-conditioned regressions with many targets",
    "features": "Regressions on random features of a few inputs",
    "tabular": "Tables with dummy variables, a derived column and uneven units",
    "paths": "Leave-one-out errors for many penalties",
    "leading": "Leading triplets of falling spectra",
    "singular": "Least squares that are singular, or nearly",
    "float32": "float32 against float64",
    "shared": "One A with a batch of B",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="default: all of " + ", ".join(PARTS))
    add("--cases", default="", metavar="REGEXP", help="run the cases whose names match, in any case; x stands for ×")
    add("--seed", type=int, default=0, help="of the samples")
    add("--count", type=int, default=72, help="cases in each sample")
    add("--torch", default=sys.executable, metavar="PYTHON", help="an interpreter that has PyTorch, or none")
    add("--data-dir", type=Path, default=os.environ.get("RIDGELESS_DATA", "."), help="holds cifar-10-batches-bin")
    add("--threads", type=int, default=os.cpu_count(), help="for every side")
    add("--repeats", type=int, help="turns after the first (default: 5, down to 1 for slow cases)")
    add("--scale", type=float, default=1.0, help="shrinks the sizes, to try the scripts out")
    add("--json", type=Path, metavar="FILE", help="write every figure here, after each case")
    add("--plot", type=Path, metavar="FILE", help="draw the ratios against size, as PNG, SVG or PDF")
    add("--reuse", type=Path, metavar="FILE", help="take the peers' figures from an earlier --json, where it has them")
    add("--profile", type=Path, metavar="DIR", help="write a CPU profile of ridgeless on each case")
    add("--list", action="store_true", help="print the cases' names, and stop")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    if not 0 < arguments.scale <= 1 or any(n is not None and n < 1 for n in (arguments.threads, arguments.repeats)):
        parser.error("--scale must be above 0 and at most 1, and --threads and --repeats at least 1")
    return arguments


def choose_cases(arguments: argparse.Namespace) -> dict[str, list[Case]]:
    every = {
        "table": cases.TABLE,
        "sample": cases.sample(arguments.seed, arguments.count),
        "targets": cases.many_targets(arguments.seed, arguments.count),
        "features": cases.random_features(arguments.seed, arguments.count),
        "tabular": cases.tabular(arguments.seed, arguments.count),
        "paths": cases.ridge_paths(arguments.seed, arguments.count),
        "leading": cases.leading(arguments.seed, arguments.count),
        "singular": cases.hard_fits(arguments.seed, arguments.count),
        "float32": cases.SINGLE_AGAINST_DOUBLE,
        "shared": cases.BATCH_AGAINST_COLUMNS,
    }
    pattern = re.compile(arguments.cases.replace("×", "x"), re.IGNORECASE)
    chosen: dict[str, list[Case]] = {}
    for part in arguments.parts or PARTS:
        for case in every[part]:
            if pattern.search(case.name.replace("×", "x")):
                chosen.setdefault(part, []).append(case.scaled(arguments.scale))
    if not chosen:
        sys.exit("no case matches --cases; --list prints their names")
    return chosen


def run_part(track: Track, part: str, case: Case, earlier: dict[str, Outcome]) -> Outcome:
    match part:
        case "float32":
            return track.against_float64(case)
        case "shared":
            return track.against_columns(case)
    return track.against_peers(case, earlier.get(case.name))


def run_all(track: Track, chosen: dict[str, list[Case]], record: Record, arguments: argparse.Namespace) -> bool:
    """Fills the record, and reports whether every case ran and was accurate."""
    earlier: dict[str, Outcome] = {}
    if arguments.reuse:
        stored = Record.read(arguments.reuse)
        if stored.machine != record.machine:
            sys.exit(f"{arguments.reuse} was measured on {stored.machine}, not {record.machine}; drop --reuse")
        earlier = {outcome.case.name: outcome for outcome in stored.against_peers()}
        record.versions += [f"† {version}" for version in stored.versions[1:]]
    sound = True
    for part, part_cases in chosen.items():
        drawn = part not in ("table", "float32", "shared")
        title = PARTS[part] + (f", seed {arguments.seed}" if drawn else "")
        print(f"## {title}\n\n{HEADING}", flush=True)
        outcomes = record.parts[part] = []
        for case in part_cases:
            try:
                outcomes.append(run_part(track, part, case, earlier))
            except (ArithmeticError, ChildProcessError) as error:  # the other cases are still worth their time
                print(f"| {case.name} | failed: {error} |", flush=True)
                sound = False
                continue
            print(outcomes[-1].row(), flush=True)
            sound = sound and outcomes[-1].sound
            if arguments.json:
                record.write(arguments.json)
        if outcomes:
            print(f"\n{summary(outcomes)}\n")
    return sound


def main() -> int:
    arguments = parse_arguments()
    chosen = choose_cases(arguments)
    all_cases = [case for part_cases in chosen.values() for case in part_cases]
    if arguments.list:
        print("\n".join(case.name for case in all_cases))
        return 0
    if any(case.cifar for case in all_cases) and not (arguments.data_dir / "cifar-10-batches-bin").is_dir():
        sys.exit("pass as --data-dir the folder that holds cifar-10-batches-bin, or add --cases '^(?!.*CIFAR)'")
    if arguments.profile:
        arguments.profile.mkdir(parents=True, exist_ok=True)
    record = Record(f"{processor()}, {arguments.threads} threads", [our_version()])

    # This process checks answers on one thread, so that it leaves none spinning.
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), ExitStack() as running:
        here = Path(__file__).parent
        commands = [(sys.executable, here / "numpy_worker.py")]
        if arguments.torch != "none":
            commands.append((arguments.torch, here / "torch_worker.py"))
        processes: dict[Path, Process] = {}

        def worker(interpreter: str, script: Path) -> Process:
            """Starts it at the first call, and again if a case has crashed it."""
            if script in processes and processes[script].child.poll() is None:
                return processes[script]
            try:
                process = running.enter_context(started([interpreter, str(script)], arguments.threads))
            except OSError as error:
                sys.exit(f"{error}; pass as --torch an interpreter that has PyTorch and NumPy, or none")
            if script not in processes:
                record.versions.append(process.greeting["version"])
            processes[script] = process
            return process

        def workers() -> list[Process]:
            return [worker(*command) for command in commands]

        subprocess.run(["go", "build", "-o", folder, "./bench/peers/solve"], cwd=ROOT, check=True)
        track = Track(
            Path(folder), arguments.data_dir, arguments.threads, arguments.repeats, arguments.profile, workers
        )
        sound = run_all(track, chosen, record, arguments)
    print(f"{record.machine}. {'; '.join(record.versions)}.")
    if arguments.plot:
        record.plot(arguments.plot)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
