"""Time rppg-lab and its peers on Linux. Each gets the cores that this process may use.

  python -m benchmarks --videos UBFC_DIR --toolbox DIR --toolbox-python FILE \\
      --rhythmformer DIR --open-rppg-python FILE
  taskset -c 0 python -m benchmarks scalogram cwt_epoch       two jobs, on one core
  python -m benchmarks networks_training --device cuda --toolbox DIR

A peer without its option is skipped. Jobs that read video are skipped without --videos.
"""

import argparse
import math
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.jobs import JOBS, Case, CaseFactory
from benchmarks.runner import Measurement


def main() -> None:
    options = _parse_options()
    options.input_directory.mkdir(parents=True, exist_ok=True)
    print("| Job | Input | rppg-lab | Peer | Peer's cost | Ratio |\n|---|---|---|---|---|---:|")
    for job in options.jobs or JOBS:
        cases = JOBS[job](CaseFactory(options))
        _run_job(job, (case for case in cases if re.search(options.only, case.input_name)))


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", None, __doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_option = parser.add_argument
    add_option("jobs", nargs="*", choices=JOBS, metavar="JOB", help=f"of: {', '.join(JOBS)}")
    add_option("--only", default="", help="a regular expression that selects inputs by name")
    add_option("--device", choices=["cpu", "cuda"], default="cpu", help="runs the networks")
    add_option("--videos", type=_to_absolute, help="three or more videos in UBFC-rPPG's layout")
    add_option("--toolbox", type=_to_absolute, help="a checkout of rPPG-Toolbox")
    add_option("--rhythmformer", type=_to_absolute, help="a checkout of RhythmFormer")
    add_option("--toolbox-python", default=sys.executable, help="the interpreter for both")
    add_option("--open-rppg-python", help="an interpreter with open-rppg installed")
    add_option(
        "--scratch",
        dest="input_directory",
        type=_to_absolute,
        default="outputs/benchmark",
        help="the directory that caches generated inputs",
    )
    return parser.parse_args()


def _to_absolute(path: str) -> Path:
    return Path(path).absolute()


def _run_job(job: str, cases: Iterable[Case]) -> None:
    """Print a Markdown row for each pair of an rppg-lab variant and a peer."""
    ratios = defaultdict(list)
    for case in cases:
        peers = {name: peer.measure() for name, peer in case.peers.items() if peer}
        for variant, implementation in case.variants.items():
            measurement = implementation.measure()
            cells = [f"{job} {variant}", case.input_name, _format_measurement(measurement)]
            for name, peer in peers.items():
                ratios[variant].append(ratio := peer.elapsed_s / measurement.elapsed_s)
                _print_row(*cells, name, _format_measurement(peer), f"{ratio:.2f}")
            if not peers:
                _print_row(*cells, "", "", "")
    if job.startswith("networks"):
        for variant, values in ratios.items():
            mean = statistics.geometric_mean(values)
            _print_row(f"{job} {variant}", "geometric mean", "", "", "", f"{mean:.2f}")


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _format_measurement(measurement: Measurement) -> str:
    """Include heart rates and errors, which expose an implementation that skipped the work."""
    metrics = (
        f", {name} {value:.2f}"
        for name, value in measurement.metrics.items()
        if name.endswith(("_bpm", "_mb")) and value
    )
    return f"{measurement.elapsed_s:.3g} s, {math.ceil(measurement.peak_mb)} MB{''.join(metrics)}"


if __name__ == "__main__":
    main()
