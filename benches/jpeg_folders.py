"""Folders of JPEGs, from process start to exit, beside nvJPEG, Pillow and OpenCV.

    python3 benches/jpeg_folders.py BINARY PHOTO SCRATCH_FOLDER gpu rotate cpu few crowded equal

The scratch folder should be in memory, with 20 GB free. Every part but `cpu` needs a GPU; `gpu` also needs nvcc, and
`crowded` CuPy. Each tool gets a folder that lasts it three seconds or more, filled with links to the same files.
"""

import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

BINARY, PHOTO, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:4])
PEER_SOURCE = Path(__file__).resolve().parent / "peers/nvjpeg.cu"
THUMBNAIL = "scale --size 224x224 --fit cover --quality 85"
SIZE = (224, 224)
DISTINCT = {"small": 2000, "camera": 32, "varied": 2400}
CORES = len(os.sched_getaffinity(0))
OUT = Path("out")


@cache
def photograph() -> Image.Image:
    return Image.open(PHOTO).convert("RGB")


def make_file(kind: str, index: int) -> None:
    """A seeded view of the photograph. The `varied` ones differ in all that Pillow can set."""
    random = np.random.default_rng(index)
    options: dict[str, Any] = {"quality": 92}
    size, zoom = (4032, 2988), 1.0
    if kind == "small":
        size, zoom = (500, int(random.integers(300, 420))), random.uniform(2, 5)
        options = {"quality": 96, "subsampling": 2 * (index % 2)}
    elif kind == "varied":
        size, zoom = (int(1400 ** random.random()), int(1400 ** random.random())), random.uniform(1, 2)
        options = {"quality": int(random.integers(1, 101)), "subsampling": index % 3, "optimize": index % 5 == 0}
        options |= {"progressive": index % 23 == 0, "restart_marker_blocks": int(random.choice([0, 0, 1, 7, 100]))}
    left, top = (random.uniform(0, whole - zoom * part) for whole, part in zip(photograph().size, size))
    view = photograph().resize(size, Image.Resampling.LANCZOS, (left, top, left + zoom * size[0], top + zoom * size[1]))
    (view.convert("L") if kind == "varied" and index % 7 == 0 else view).save(f"{kind}/{index}.jpg", **options)


@cache
def originals(kind: str) -> Path:
    os.mkdir(kind)
    photograph()
    with Pool(CORES) as pool:
        pool.map(partial(make_file, kind), range(DISTINCT[kind]))
    print(f"({kind}: {statistics.mean(file.stat().st_size for file in Path(kind).iterdir()) / 1e3:.0f} kB a file)")
    return Path(kind)


@cache
def folder(kind: str, count: int) -> Path:
    source, links = originals(kind), Path(f"{kind}-{count}")
    links.mkdir()
    for index in range(count):
        os.link(f"{source}/{index % DISTINCT[kind]}.jpg", f"{links}/{index}.jpg")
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
    cv2.imwrite(str(OUT / file.name), small, [cv2.IMWRITE_JPEG_QUALITY, 85])


def output_of(command: str) -> str:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_of(job: Callable[[Path], object], files: Path) -> float:
    OUT.mkdir()
    started = time.perf_counter()
    job(files)
    seconds = time.perf_counter() - started
    assert len(os.listdir(OUT)) == len(os.listdir(files))
    shutil.rmtree(OUT)
    return seconds


def report(name: str, kind: str, count: int, job: Callable[[Path], object]) -> None:
    seconds = seconds_of(job, folder(kind, count))
    print(f"{kind:7}{name:50}{count:7} files {seconds:6.2f} s {count / seconds:8.0f} a second", flush=True)


def ours(arguments: str, files: Path) -> str:
    return output_of(f"{BINARY} {arguments} --quiet {files} -o {OUT}")


def report_ours(kind: str, count: int, job: str, flags: str) -> None:
    report(f"texresample {job.split()[0]} {flags}", kind, count, partial(ours, f"{job} {flags}"))


def report_library(name: str, kind: str, count: int, job: Callable[[Path], None]) -> None:
    """Its processes have started and loaded it before the clock does."""
    folder(kind, count)
    with Pool(CORES) as pool:
        report(name, kind, count, lambda files: pool.map(job, list(files.iterdir()), max(1, count // 40 // CORES)))


def nvjpeg(setting: str, files: Path) -> None:
    seconds = float(output_of(f"./nvjpeg {files} {OUT} {setting}"))
    print(f"       (the next, once started: {len(os.listdir(files)) / seconds:.0f} a second)")


def warm_up() -> None:
    """Fills the driver's cache of compiled kernels."""
    for job in (THUMBNAIL, "rotate"):
        for kind in ("small", "camera"):
            seconds_of(partial(ours, f"{job} --device gpu"), folder(kind, 10))


def gpu() -> None:
    output_of(f"nvcc -O2 -std=c++17 {PEER_SOURCE} -lnvjpeg -lnppig -lnppc -o nvjpeg")
    warm_up()
    for kind, count, settings in (
        ("small", 30_000, ["hardware 4 250", "hardware 8 100", "hardware 16 50"]),
        ("camera", 1280, ["hardware 4 16", "hardware 8 8"]),
    ):
        for setting in settings:
            report(f"nvJPEG {setting}", kind, count, partial(nvjpeg, setting))
        report_ours(kind, count, THUMBNAIL, "--device auto")
    report_ours("small", 300_000, THUMBNAIL, "--device auto")
    report_ours("camera", 12_000, THUMBNAIL, "--device auto")


def rotate() -> None:
    warm_up()
    for kind, on_cpu, with_gpu in (("small", 20_000, 200_000), ("camera", 400, 6000)):
        report_ours(kind, on_cpu, "rotate", "--device cpu")
        report_ours(kind, with_gpu, "rotate", "--device auto")


def cpu() -> None:
    print(f"on {CORES} cores")
    report_library("Pillow", "small", 750 * CORES, by_pillow)
    report_library("OpenCV", "small", 1000 * CORES, by_opencv)
    report_ours("small", 2000 * CORES, THUMBNAIL, "--device cpu")
    report_library("Pillow", "camera", 20 * CORES, by_pillow)
    report_library("OpenCV", "camera", 30 * CORES, by_opencv)
    report_ours("camera", 80 * CORES, THUMBNAIL, "--device cpu")
    report_library("Pillow with draft", "camera", 80 * CORES, partial(by_pillow, drafts=True))
    report_ours("camera", 160 * CORES, THUMBNAIL, "--device cpu --fast-decode")


def few() -> None:
    for kind, count in (("small", 1), ("small", 10), ("camera", 1), ("camera", 10)):
        times: dict[str, list[float]] = {"cpu": [], "auto": [], "gpu": []}
        for turn in range(15):
            for device in times if turn < 2 else ("cpu", "auto"):
                times[device].append(seconds_of(partial(ours, f"{THUMBNAIL} --device {device}"), folder(kind, count)))
        listed = ", ".join(f"{device} {1000 * statistics.median(each):.1f} ms" for device, each in times.items())
        print(f"{kind:7}{count:3} files: {listed}")


def crowded() -> None:
    from cupy.cuda import runtime

    folder("small", 300_000)
    held = runtime.malloc(runtime.memGetInfo()[0] - (4 << 30))
    print("with 4 GiB of the GPU free")
    report_ours("small", 300_000, THUMBNAIL, "--device auto")
    runtime.free(held)


def made_on(device: str, job: str) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    records = [json.loads(line) for line in ours(f"{job} --json --device {device}", originals("varied")).splitlines()]
    files = {file.stem: file.read_bytes() for file in OUT.iterdir()}
    shutil.rmtree(OUT)
    return files, records


def equal() -> None:
    """The GPU's files against the CPU's, and its decoded pixels against Pillow's."""
    copy = "rotate --angle 0 --format pnm"
    for job in (THUMBNAIL, f"{THUMBNAIL} --fast-decode", "rotate --quality 97", "sobel --subsampling 422", copy):
        (found, records), (expected, _) = made_on("gpu", job), made_on("cpu", job)
        codecs = [sum(record[field] == "gpu" for record in records) for field in ("decoded_on", "encoded_on")]
        differing = sum(found[name] != file for name, file in expected.items())
        print(f"{job}: {differing} of {len(expected)} differ; the GPU decoded {codecs[0]} and encoded {codecs[1]}")
    pairs = ((Image.open(io.BytesIO(file)), Image.open(f"varied/{name}.jpg")) for name, file in found.items())
    print(f"{sum(left.tobytes() != right.tobytes() for left, right in pairs)} differ from Pillow's pixels")


def main() -> None:
    work = SCRATCH / "texresample-jpeg-folders"
    work.mkdir()
    os.chdir(work)
    cv2.setNumThreads(1)
    try:
        for part in (gpu, rotate, cpu, few, crowded, equal):
            if part.__name__ in sys.argv[4:]:
                print(f"## {part.__name__}", flush=True)
                part()
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    main()
