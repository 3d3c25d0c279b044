"""Whole jobs on a machine with a GPU: when it pays, where its time goes, and its limits.

    python3 benches/gpu_jobs.py BINARY PHOTO SCRATCH_FOLDER auto shares start sizes memory crowded

The scratch folder should be in memory, with 50 GB free. The parts `memory` and `crowded` need CuPy.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

BINARY, PHOTO, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:4])
WORK = SCRATCH / "texresample-gpu-jobs"
OPERATIONS = ["rotate", "scale --factor 0.3", "pixelize", "sobel", "moving-average --radius 13"]


def command(arguments: str) -> list[str]:
    return [str(BINARY), *arguments.split(), "--quiet"]


def run(arguments: str, **environment: str) -> tuple[float, str]:
    """Seconds from start to exit, and stdout."""
    started = time.perf_counter()
    done = subprocess.run(command(arguments), env=os.environ | environment, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - started, done.stdout.decode()


def photo_as(name: str, width: int) -> str:
    run(f"scale --width {width} {PHOTO} -o {name}")
    return name


def folder_of(source: str, count: int) -> str:
    folder = Path(f"{count}-of-{source.replace('.', '-')}")
    folder.mkdir()
    for index in range(count):
        os.link(source, folder / f"{index}{Path(source).suffix}")
    return str(folder)


def take_outputs() -> list[int]:
    """Their checksums. They are then removed."""

    def take(file: Path) -> int:
        checksum = zlib.crc32(file.read_bytes())
        file.unlink()
        return checksum

    with ThreadPoolExecutor() as pool:
        return list(pool.map(take, sorted(Path("out").iterdir())))


def auto() -> None:
    large, small = photo_as("large.ppm", 5312), photo_as("small.ppm", 512)
    jobs = {
        "one small file": (f"rotate --filter spline {small}", 15),
        "one large file": (f"rotate --filter spline {large}", 7),
        "light batch": (f"scale --factor 0.25 {folder_of(photo_as('medium.png', 1024), 1000)}", 3),
        "heavy batch": (f"rotate --filter spline {folder_of(large, 320)}", 1),
    }
    for name, (arguments, repeats) in jobs.items():
        times: dict[str, list[float]] = {"cpu": [], "auto": [], "gpu": []}
        checksums = []
        for repeat in range(repeats):
            for device in times if repeat < 3 else ["auto", "cpu"]:
                times[device].append(run(f"{arguments} -o out/ --device {device}")[0])
                checksums.append(take_outputs())
        medians = ", ".join(f"{device} {statistics.median(seconds):.4f} s" for device, seconds in times.items())
        print(f"{name}: {medians}; equal bytes: {all(each == checksums[0] for each in checksums)}")


def shares() -> None:
    for extension in ("png", "jpg"):
        folder = folder_of(photo_as(f"shares.{extension}", 5312), 64)
        seconds, lines = run(f"rotate {folder} -o out/ --device gpu --json")
        stages = [json.loads(line)["ms"] for line in lines.splitlines()]
        totals = {
            stage: sum(file[stage] for file in stages) for stage in stages[0] if stage not in ("total", "process")
        }
        listed = ", ".join(f"{stage} {100 * total / sum(totals.values()):.1f}%" for stage, total in totals.items())
        print(f"{extension}, {seconds:.2f} s: {listed}")
        take_outputs()


def start() -> None:
    small = photo_as("start.ppm", 512)
    for operation in [*OPERATIONS, "rotate --filter spline", "moving-average --radius 100 --linear-light"]:
        arguments = f"{operation} {small} -o out/ --device gpu"
        print(f"{operation}: {run(arguments, CUDA_CACHE_DISABLE='1')[0]:.2f} s with no driver cache", end=", ")
        print(f"{min(run(arguments)[0] for _ in range(2)):.2f} s with one")
    take_outputs()


def write_noise(name: str, width: int, height: int) -> str:
    rows = np.random.default_rng(1).bytes(3 * width * min(height, 1009))
    with open(name, "wb") as file:
        file.write(f"P6 {width} {height} 255\n".encode())
        file.writelines(rows[: 3 * width * (height - top)] for top in range(0, height, 1009))
    return name


def sizes() -> None:
    for width, height in ((140_000, 8), (8, 70_000), (30_000, 30_000)):
        source = write_noise("noise.ppm", width, height)
        for operation in OPERATIONS:
            on_cpu = run(f"{operation} {source} -o expected.ppm --device cpu")[0]
            on_gpu = run(f"{operation} {source} -o /dev/null --format ppm --device gpu --against expected.ppm")[0]
            print(f"{width}x{height} {operation}: equal bytes (CPU {on_cpu:.2f} s, GPU and check {on_gpu:.2f} s)")


def mixed_folder(count: int) -> str:
    folder, random = Path(f"mixed-{count}"), np.random.default_rng(2)
    folder.mkdir()
    kinds = [write_noise(f"{folder}-{kind}.ppm", *map(int, random.integers(16, 1200, 2))) for kind in range(300)]
    for index in range(count):
        os.link(kinds[random.integers(len(kinds))], folder / f"{index}.ppm")
    return str(folder)


def memory() -> None:
    from cupy.cuda.runtime import memGetInfo

    free, samples = memGetInfo()[0], []
    with subprocess.Popen(command(f"rotate {mixed_folder(10_000)} -o out/ --device gpu")) as process:
        while process.poll() is None:
            resident = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            samples.append((len(os.listdir("out")), (free - memGetInfo()[0]) >> 20, resident >> 20))
            time.sleep(0.02)
    for files in (1000, 3000, 6000, 9500):
        _, on_gpu, on_host = next(sample for sample in samples if sample[0] >= files)
        print(f"after {files} files: {on_gpu} MiB on the GPU, {on_host} MiB on the host")
    print(f"exit {process.returncode}, {len(take_outputs())} files")


def crowded() -> None:
    from cupy.cuda import runtime

    arguments = f"rotate --filter spline {folder_of(photo_as('crowded.ppm', 5312), 24)} -o out/"
    run(f"{arguments} --device cpu")
    expected = take_outputs()
    taken = runtime.memGetInfo()[0] - (1 << 30)
    held = runtime.malloc(taken)
    seconds = run(f"{arguments} --device gpu")[0]
    runtime.free(held)
    print(f"{taken / 2**30:.0f} GiB held elsewhere, 1 GiB left: {seconds:.2f} s; equal: {take_outputs() == expected}")


def main() -> None:
    parts: list[Callable[[], None]] = [auto, shares, start, sizes, memory, crowded]
    for part in (part for part in parts if part.__name__ in sys.argv[4:]):
        (WORK / "out").mkdir(parents=True)
        os.chdir(WORK)
        print(f"## {part.__name__}")
        try:
            part()
        finally:
            shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
