"""Writes varied PNGs with three encoders at every level. usage: make_pngs.py PHOTO FOLDER COUNT"""

import random
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import png
from make_jpegs import picture
from PIL import Image


def by_zlib_ng(image: Image.Image, path: Path, level: int, rng: random.Random) -> None:
    converted = image.convert(rng.choice(["L", "LA", "P", "RGB", "RGB", "RGBA"]))
    converted.save(path, compress_level=level, compress_type=rng.choice([-1, -1, zlib.Z_RLE, zlib.Z_FIXED]))


def samples(image: Image.Image, rng: random.Random) -> Any:
    pixels = np.asarray(image.convert(rng.choice(["L", "RGB", "RGBA"])))
    return pixels if rng.random() < 0.6 else pixels.astype(np.uint16) * 251


def by_libpng(image: Image.Image, path: Path, level: int, rng: random.Random) -> None:
    strategy = [cv2.IMWRITE_PNG_STRATEGY, rng.randrange(5)]
    cv2.imwrite(str(path), samples(image, rng), [cv2.IMWRITE_PNG_COMPRESSION, level, *strategy])


def by_pypng(image: Image.Image, path: Path, level: int, rng: random.Random) -> None:
    pixels = np.atleast_3d(samples(image, rng))
    kind = {"greyscale": pixels.shape[2] == 1, "alpha": pixels.shape[2] == 4, "bitdepth": 8 * pixels.itemsize}
    with path.open("wb") as file:
        png.Writer(*image.size, compression=level, **kind).write(file, pixels.reshape(image.height, -1).tolist())


def write(photo: Path, folder: Path, seed: int) -> None:
    rng, encoder = random.Random(seed), [by_zlib_ng, by_libpng, by_pypng][seed % 3]
    encoder(picture(photo, rng), folder / f"{seed}.png", seed // 3 % 10, rng)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write, Path(sys.argv[1]), Path(sys.argv[2])), range(int(sys.argv[3]))))
