"""Two builds on the same work, in turns: the kernels by `bench`, and whole jobs from process start to exit.

    python3 benches/builds.py OLD_BINARY NEW_BINARY PHOTO SCRATCH_FOLDER

Each figure is the least of its runs. A ratio above 1 means that the new build is slower.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

OLD, NEW, PHOTO, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:5])
JOBS = ["rotate", "scale --factor 0.3 --filter lanczos3", "moving-average --radius 13"]
KERNELS = [
    *JOBS,
    "rotate --filter cubic",
    "scale --factor 0.3 --filter area",
    "scale --factor 0.3 --filter cubic",
    "scale --factor 1.5 --filter cubic",
    "scale --factor 1.5 --filter lanczos3",
    "sobel",
    "moving-average --radius 1",
]


def run(binary: Path, arguments: str, *more: str) -> str:
    return subprocess.run([binary, *arguments.split(), *more], check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(names: list[str], rounds: int, measure: Callable[[Path], list[float]]) -> None:
    turns = [[measure(binary) for binary in (OLD, NEW)] for _ in range(rounds)]
    for row, name in enumerate(names):
        old, new = (min(turn[build][row] for turn in turns) for build in (0, 1))
        print(f"{name:56}{old:9.2f} ms{new:9.2f} ms{new / old:6.2f}", flush=True)


def kernels(image: str, binary: Path) -> list[float]:
    lines = run(binary, f"bench {image} --device cpu --json", *(f"--step={step}" for step in KERNELS))
    return [json.loads(line)["ms"]["kernels"] for line in lines.splitlines()]


def whole_job(arguments: str, binary: Path) -> list[float]:
    shutil.rmtree("out", ignore_errors=True)
    started = time.perf_counter()
    run(binary, f"{arguments} -o out/ --quiet")
    return [1000 * (time.perf_counter() - started)]


def make_folder(name: str, width: int, count: int) -> None:
    run(OLD, f"scale --width {width} photo.ppm -o {name} --quiet")
    os.mkdir(f"{name}s")
    for index in range(count):
        os.link(name, f"{name}s/{index}{Path(name).suffix}")


def main() -> None:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        os.chdir(folder)
        for name in ("photo.pgm", "photo.ppm", "photo.png"):
            subprocess.run([OLD, "rotate", "--angle=0", PHOTO, "-o", name], check=True, capture_output=True)
        for image in ("photo.pgm", "photo.ppm"):
            compare([f"kernels: {step} {image}" for step in KERNELS], 12, partial(kernels, image))
        make_folder("medium.png", 1024, 48)
        make_folder("tiny.ppm", 32, 10_000)
        jobs = [f"{job} {source}" for source in ("photo.pgm", "photo.png", "medium.pngs") for job in JOBS]
        for job in [*jobs, "rotate medium.png", "rotate tiny.ppm", "scale --factor 0.5 tiny.ppms"]:
            compare([job], 15, partial(whole_job, job))


if __name__ == "__main__":
    main()
