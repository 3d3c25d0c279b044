"""What the benchmarks of folders share: their arguments, folders of links, and clocks from process start to exit."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import cv2
from PIL import Image, ImageOps

BINARY, PHOTO, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:4])
SIZE = (224, 224)
CORES = len(os.sched_getaffinity(0))
OUT = Path("out")


@dataclass(frozen=True)
class Kind:
    """Files of one sort. `make` writes the one with an index into the folder of that name."""

    name: str
    distinct: int
    make: Callable[[str, int], None]


@cache
def photograph() -> Image.Image:
    return Image.open(PHOTO).convert("RGB")


@cache
def originals(kind: Kind) -> Path:
    source = Path(kind.name)
    source.mkdir()
    photograph()
    with Pool(CORES) as pool:
        pool.map(partial(kind.make, kind.name), range(kind.distinct))
    print(f"({kind.name}: {statistics.mean(file.stat().st_size for file in source.iterdir()) / 1e3:.0f} kB a file)")
    return source


@cache
def folder(kind: Kind, count: int) -> Path:
    files, links = sorted(originals(kind).iterdir()), Path(f"{kind.name}-{count}")
    links.mkdir()
    for index in range(count):
        os.link(files[index % len(files)], f"{links}/{index}{files[0].suffix}")
    return links


def by_pillow(file: Path, drafts: bool = False) -> None:
    image = Image.open(file)
    if drafts:
        image.draft("RGB", (2 * SIZE[0], 2 * SIZE[1]))
    ImageOps.fit(image, SIZE, Image.Resampling.BICUBIC).save(OUT / file.name, quality=85)


def by_opencv(file: Path) -> None:
    pixels: Any = cv2.imread(str(file))
    square = min(pixels.shape[:2])
    top, left = ((side - square) // 2 for side in pixels.shape[:2])
    small = cv2.resize(pixels[top : top + square, left : left + square], SIZE, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(OUT / file.name), small, [cv2.IMWRITE_JPEG_QUALITY, 85] if file.suffix == ".jpg" else [])


def output_of(command: str) -> str:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_of(job: Callable[[Path], object], files: Path) -> float:
    OUT.mkdir()
    started = time.perf_counter()
    job(files)
    seconds = time.perf_counter() - started
    assert len(os.listdir(OUT)) == len(os.listdir(files))
    subprocess.run(f"find {OUT} -type f -print0 | xargs -0 -P {CORES} -n 500 rm", shell=True, check=True)
    OUT.rmdir()
    return seconds


def report(name: str, kind: Kind, count: int, job: Callable[[Path], object]) -> None:
    seconds = seconds_of(job, folder(kind, count))
    print(f"{kind.name:8}{name:50}{count:7} files {seconds:6.2f} s {count / seconds:8.0f} a second", flush=True)


def ours(arguments: str, files: Path) -> str:
    return output_of(f"{BINARY} {arguments} --quiet {files} -o {OUT}")


def report_ours(kind: Kind, count: int, job: str, flags: str) -> None:
    report(f"texresample {job.split()[0]} {flags}", kind, count, partial(ours, f"{job} {flags}"))


def report_library(name: str, kind: Kind, count: int, job: Callable[[Path], None]) -> None:
    """Its processes have started and loaded it before the clock does."""
    folder(kind, count)
    with Pool(CORES) as pool:
        report(name, kind, count, lambda files: pool.map(job, list(files.iterdir()), max(1, count // 40 // CORES)))


def report_devices(kind: Kind, count: int, job: str, turns: int) -> None:
    """The medians of `auto` and `cpu`, which take turns."""
    files = folder(kind, count)
    times = [
        [seconds_of(partial(ours, f"{job} --device {device}"), files) for device in ("cpu", "auto")]
        for _ in range(turns)
    ]
    cpu, auto = (1000 * statistics.median(each) for each in zip(*times))
    print(
        f"{kind.name:8}{job.split()[0]:8}{count:6} files: cpu {cpu:7.1f} ms, auto {auto:7.1f} ms ({auto / cpu:.2f})",
        flush=True,
    )


def warm_up(kinds: list[Kind], jobs: list[str]) -> None:
    """Fills the driver's cache of compiled kernels, for single files and for groups."""
    for kind in kinds:
        for job in jobs:
            seconds_of(partial(ours, f"{job} --device gpu --jobs 2"), folder(kind, 10))


@contextmanager
def gpu_memory_free(gibibytes: int) -> Iterator[None]:
    from cupy.cuda import runtime

    held = runtime.malloc(runtime.memGetInfo()[0] - (gibibytes << 30))
    print(f"with {gibibytes} GiB of the GPU free")
    yield
    runtime.free(held)


def made_on(device: str, job: str, files: Path) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    records = [json.loads(line) for line in ours(f"{job} --json --device {device}", files).splitlines()]
    made = {file.stem: file.read_bytes() for file in OUT.iterdir()}
    shutil.rmtree(OUT)
    return made, records


def report_equality(job: str, files: Path) -> dict[str, bytes]:
    """Compares the GPU's files with the CPU's, and gives them."""
    (found, records), (expected, _) = made_on("gpu", job, files), made_on("cpu", job, files)
    codecs = [sum(record[field] == "gpu" for record in records) for field in ("decoded_on", "encoded_on")]
    differing = sum(found[name] != file for name, file in expected.items())
    print(f"{files} {job}: {differing} of {len(expected)} differ; the GPU decoded {codecs[0]} and encoded {codecs[1]}")
    return found


@contextmanager
def working_folder() -> Iterator[None]:
    work = SCRATCH / "texresample-folders"
    work.mkdir()
    os.chdir(work)
    try:
        yield
    finally:
        shutil.rmtree(work)


def run_parts(*parts: Callable[[], None]) -> None:
    """Those that the command line names."""
    cv2.setNumThreads(1)
    with working_folder():
        for part in (part for part in parts if part.__name__ in sys.argv[4:]):
            print(f"## {part.__name__}", flush=True)
            part()
