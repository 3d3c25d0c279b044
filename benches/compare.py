"""Times `texresample compare` beside ImageMagick's `compare`, process start to exit.

Usage: python3 benches/compare.py target/release/texresample PHOTOGRAPH
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

# ImageMagick's `convert` options that make the second image of each pair.
FAULTS = {
    "equal": [],
    "shifted": ["-roll", "+1+0"],
    # Every hypothesis is tried, and none fits.
    "noisy": ["-seed", "1", "-attenuate", "0.3", "+noise", "Gaussian"],
}


def cpu_clock() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: list[str], expected_code: int | None) -> tuple[float, float]:
    """The time that passed, and the CPU time on all cores."""
    start, cpu_start = time.perf_counter(), cpu_clock()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - start
    if done.returncode > 1 or expected_code not in (None, done.returncode):
        raise SystemExit(f"{command} exited with {done.returncode}: {done.stderr}")
    return elapsed, cpu_clock() - cpu_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("photograph")
    parser.add_argument("--runs", type=int, default=5, help="the fastest of this many counts")
    args = parser.parse_args()

    print("| Files | Pair | texresample | ImageMagick | Ratio | Ratio of CPU time |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for extension in ["pgm", "ppm", "png"]:
            left, right = (str(Path(folder, f"{side}.{extension}")) for side in ["left", "right"])
            # For PNG, this quality means zlib level 1 with adaptive filters.
            subprocess.run(["convert", args.photograph, "-quality", "15", left], check=True)
            for fault, options in FAULTS.items():
                subprocess.run(["convert", left, *options, "-quality", "15", right], check=True)
                ours = [args.binary, "compare", left, right]
                theirs = ["compare", "-metric", "RMSE", left, right, "null:"]
                rounds = [seconds(ours, int(bool(options))) + seconds(theirs, None) for _ in range(args.runs)]
                our_time, our_cpu, their_time, their_cpu = map(min, zip(*rounds, strict=True))
                times = f"{our_time * 1000:.0f} ms | {their_time * 1000:.0f} ms | {their_time / our_time:.1f}x"
                print(f"| {extension.upper()} | {fault} | {times} | {their_cpu / our_cpu:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
