"""Folders of JPEGs, from process start to exit, beside nvJPEG, Pillow and OpenCV.

    python3 benches/jpeg_folders.py BINARY PHOTO SCRATCH_FOLDER gpu rotate cpu few crowded equal

The scratch folder should be in memory, with 20 GB free. Every part but `cpu` needs a GPU; `gpu` also needs nvcc, and
`crowded` CuPy. Each tool gets a folder that lasts it three seconds or more, filled with links to the same files.
"""

import io
import os
from functools import partial
from pathlib import Path
from typing import Any

import folder_runs as runs
import numpy as np
from folder_runs import CORES, Kind, by_opencv, by_pillow, photograph, report_library, report_ours
from PIL import Image

PEER_SOURCE = Path(__file__).resolve().parent / "peers/nvjpeg.cu"
THUMBNAIL = "scale --size 224x224 --fit cover --quality 85"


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


SMALL, CAMERA, VARIED = Kind("small", 2000, make_file), Kind("camera", 32, make_file), Kind("varied", 2400, make_file)


def nvjpeg(setting: str, files: Path) -> None:
    seconds = float(runs.output_of(f"./nvjpeg {files} {runs.OUT} {setting}"))
    print(f"       (the next, once started: {len(os.listdir(files)) / seconds:.0f} a second)")


def gpu() -> None:
    runs.output_of(f"nvcc -O2 -std=c++17 {PEER_SOURCE} -lnvjpeg -lnppig -lnppc -o nvjpeg")
    runs.warm_up([SMALL, CAMERA], [THUMBNAIL, "rotate"])
    for kind, count, settings in (
        (SMALL, 30_000, ["hardware 4 250", "hardware 8 100", "hardware 16 50"]),
        (CAMERA, 1280, ["hardware 4 16", "hardware 8 8"]),
    ):
        for setting in settings:
            runs.report(f"nvJPEG {setting}", kind, count, partial(nvjpeg, setting))
        report_ours(kind, count, THUMBNAIL, "--device auto")
    report_ours(SMALL, 300_000, THUMBNAIL, "--device auto")
    report_ours(CAMERA, 12_000, THUMBNAIL, "--device auto")


def rotate() -> None:
    runs.warm_up([SMALL, CAMERA], [THUMBNAIL, "rotate"])
    for kind, on_cpu, with_gpu in ((SMALL, 20_000, 200_000), (CAMERA, 400, 6000)):
        report_ours(kind, on_cpu, "rotate", "--device cpu")
        report_ours(kind, with_gpu, "rotate", "--device auto")


def cpu() -> None:
    print(f"on {CORES} cores")
    report_library("Pillow", SMALL, 750 * CORES, by_pillow)
    report_library("OpenCV", SMALL, 1000 * CORES, by_opencv)
    report_ours(SMALL, 2000 * CORES, THUMBNAIL, "--device cpu")
    report_library("Pillow", CAMERA, 20 * CORES, by_pillow)
    report_library("OpenCV", CAMERA, 30 * CORES, by_opencv)
    report_ours(CAMERA, 80 * CORES, THUMBNAIL, "--device cpu")
    report_library("Pillow with draft", CAMERA, 80 * CORES, partial(by_pillow, drafts=True))
    report_ours(CAMERA, 160 * CORES, THUMBNAIL, "--device cpu --fast-decode")


def few() -> None:
    for kind, count in ((SMALL, 1), (SMALL, 10), (CAMERA, 1), (CAMERA, 10)):
        runs.report_devices(kind, count, THUMBNAIL, 15)


def crowded() -> None:
    runs.folder(SMALL, 300_000)
    with runs.gpu_memory_free(4):
        report_ours(SMALL, 300_000, THUMBNAIL, "--device auto")


def equal() -> None:
    """The GPU's files against the CPU's, and its decoded pixels against Pillow's."""
    copy = "rotate --angle 0 --format pnm"
    for job in (THUMBNAIL, f"{THUMBNAIL} --fast-decode", "rotate --quality 97", "sobel --subsampling 422", copy):
        found = runs.report_equality(job, runs.originals(VARIED))
    pairs = ((Image.open(io.BytesIO(file)), Image.open(f"varied/{name}.jpg")) for name, file in found.items())
    print(f"{sum(left.tobytes() != right.tobytes() for left, right in pairs)} differ from Pillow's pixels")


if __name__ == "__main__":
    runs.run_parts(gpu, rotate, cpu, few, crowded, equal)
