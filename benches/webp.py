"""Lossy WebP against libwebp, through Pillow: size at the same PSNR, PSNR at the same quality, and CPU time.

Usage: webp.py BINARY [PHOTO...]

Without photographs it takes those that come with scikit-image. Ours is the time of the whole process.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

QUALITIES = (10, 30, 50, 75, 90, 95)
CURVE = (0, 3, *QUALITIES, 20, 40, 60, 70, 80, 85, 98, 100)
SAMPLES = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg", "hubble_deep_field.jpg")


class Coded(NamedTuple):
    psnr: float
    size: int
    seconds: float


def judge(photo: Image.Image, file: bytes, seconds: float) -> Coded:
    error = np.asarray(Image.open(io.BytesIO(file)), float) - np.asarray(photo)
    return Coded(float(10 * np.log10(255**2 / np.mean(error**2))), len(file), seconds)


def by_libwebp(photo: Image.Image, quality: int) -> Coded:
    started = time.process_time()
    photo.save(file := io.BytesIO(), "WEBP", quality=quality)
    return judge(photo, file.getvalue(), time.process_time() - started)


def by_ours(binary: str, photo: Image.Image, quality: int) -> Coded:
    with tempfile.NamedTemporaryFile(suffix=".ppm") as source:
        photo.save(source.name)
        flags = f"--angle 0 -o - --format webp --lossy --quality {quality} --device cpu --jobs 1 --quiet"
        child = subprocess.Popen([binary, "rotate", source.name, *flags.split()], stdout=subprocess.PIPE)
        assert child.stdout is not None
        file = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    return judge(photo, file, usage.ru_utime + usage.ru_stime)


def sample_paths() -> list[Path]:
    import skimage

    return [Path(skimage.__file__).parent / "data" / name for name in SAMPLES]


def main() -> None:
    rows: dict[int, list[tuple[float, float, float]]] = {quality: [] for quality in QUALITIES}
    for path in [Path(name) for name in sys.argv[2:]] or sample_paths():
        photo = Image.open(path).convert("RGB")
        curve = {quality: by_libwebp(photo, quality) for quality in CURVE}
        psnrs, sizes, _ = zip(*sorted(curve.values()), strict=True)
        for quality, row in rows.items():
            ours, theirs = by_ours(sys.argv[1], photo, quality), curve[quality]
            size_there = np.exp(np.interp(ours.psnr, psnrs, np.log(sizes)))
            row.append((ours.size / size_there, ours.psnr - theirs.psnr, ours.seconds / theirs.seconds))
    print("| Quality | Size at the same PSNR | PSNR at the same quality, dB | CPU time |\n|---|---|---|---|")
    for quality, row in rows.items():
        cells = (
            f"{np.median(column):.2f} ({min(column):.2f} to {max(column):.2f})" for column in zip(*row, strict=True)
        )
        print(f"| {quality} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
