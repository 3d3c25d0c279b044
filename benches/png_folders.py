"""Folders of PNGs and PGMs, from process start to exit, beside our own CPU path, Pillow and OpenCV.

    python3 benches/png_folders.py BINARY PHOTO SCRATCH_FOLDER gpu crowded cpu others equal

The scratch folder should be in memory, with 25 GB free. Every part but `cpu` needs a GPU, and `crowded` CuPy.
"""

import folder_runs as runs
import numpy as np
from folder_runs import CORES, Kind, by_opencv, by_pillow, photograph, report_library, report_ours
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 1024, 768
THUMBNAIL = "scale --size 224x224 --fit cover"
JOBS = [THUMBNAIL, "rotate"]
COUNT = 20_000


def make_file(kind: str, index: int) -> None:
    """A seeded part of the photograph, or what is drawn from one."""
    random = np.random.default_rng(index)
    left, top = (int(random.integers(whole - part)) for whole, part in zip(photograph().size, (WIDTH, HEIGHT)))
    image = photograph().crop((left, top, left + WIDTH, top + HEIGHT))
    if kind == "mask":
        image = (
            image.convert("L").reduce(64).resize(image.size, Image.Resampling.BICUBIC).point(lambda level: level // 32)
        )
    elif kind == "screen":
        inset, image = image.reduce(4), Image.new("RGB", image.size, "white")
        drawing = ImageDraw.Draw(image)
        drawing.rectangle((0, 0, 180, HEIGHT), "#dde3ea")
        for line in range(0, HEIGHT, 18):
            drawing.text((200, line), " ".join(f"{word:x}" for word in random.integers(1 << 20, size=14)), "black")
        image.paste(inset, (740, 40))
    elif kind == "scan":
        grain = random.integers(64, size=(HEIGHT, WIDTH), dtype=np.uint16)
        image = Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 256 + grain)
    if kind == "pgm":
        image.convert("L").save(f"{kind}/{index}.pgm")
    else:
        image.save(f"{kind}/{index}.png")


PHOTOS = Kind("photo", 256, make_file)
OTHERS = [Kind(name, 32, make_file) for name in ("mask", "screen", "scan", "pgm")]


def gpu() -> None:
    runs.warm_up([PHOTOS], JOBS)
    for job in JOBS:
        for device in ("cpu", "auto"):
            report_ours(PHOTOS, COUNT, job, f"--device {device}")


def crowded() -> None:
    runs.warm_up([PHOTOS], JOBS)
    with runs.gpu_memory_free(6):
        for job in JOBS:
            report_ours(PHOTOS, COUNT, job, "--device auto")


def cpu() -> None:
    print(f"on {CORES} cores")
    report_library("Pillow", PHOTOS, 50 * CORES, by_pillow)
    report_library("OpenCV", PHOTOS, 75 * CORES, by_opencv)
    report_ours(PHOTOS, 250 * CORES, THUMBNAIL, "--device cpu")


def others() -> None:
    """Where the GPU has little to gain, `auto` must lose little."""
    runs.warm_up([PHOTOS, *OTHERS], JOBS)
    for kind in (PHOTOS, *OTHERS):
        for job in JOBS:
            for count, turns in ((1, 9), (100, 3), (1000, 3)):
                runs.report_devices(kind, count, job, turns)


def equal() -> None:
    for kind in (PHOTOS, *OTHERS):
        for job in JOBS:
            runs.report_equality(job, runs.originals(kind))


if __name__ == "__main__":
    runs.run_parts(gpu, crowded, cpu, others, equal)
