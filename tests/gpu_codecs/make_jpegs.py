"""Writes varied JPEGs with libjpeg-turbo, each with its decoded samples. usage: make_jpegs.py PHOTO FOLDER COUNT"""

import io
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile

# An optimised file must fit this buffer.
ImageFile.MAXBLOCK = 1 << 22


def picture(photo: Path, rng: random.Random) -> Image.Image:
    size = [rng.randint(1, rng.choice([20, 150, 700])) for _ in range(2)]
    image = Image.open(photo).convert("RGB").rotate(rng.uniform(0, 360), fillcolor="white").resize((size[0], size[1]))
    if rng.random() < 0.3:
        grain = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.choice([2, 12]), (size[1], size[0], 3))
        image = Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))
    return image.convert("L") if rng.random() < 0.15 else image


def as_440(file: bytes) -> bytes:
    """Pillow does not write 4:4:0, but a 4:2:2 file's blocks also make one whose sides are swapped."""
    at = file.index(b"\xff\xc0\x00\x11\x08") + 5
    return file[:at] + file[at + 2 : at + 4] + file[at : at + 2] + b"\x03\x01\x12" + file[at + 7 :]


def write(photo: Path, folder: Path, seed: int) -> None:
    rng = random.Random(seed)
    image, file = picture(photo, rng), io.BytesIO()
    subsampling = rng.randrange(3)
    image.save(
        file,
        "JPEG",
        quality=rng.choice([rng.randint(1, 100), 75, 90, 96]),
        subsampling=subsampling,
        optimize=rng.random() < 0.4,
        restart_marker_blocks=rng.choice([0, 0, 0, 1, 7, 100]),
    )
    if subsampling == 1 and image.mode == "RGB" and rng.random() < 0.5:
        file = io.BytesIO(as_440(file.getvalue()))
    decoded = Image.open(file)
    width, height = decoded.size
    wanted = rng.choice([each for each in (1, 1, 1, 2, 4, 8) if each <= min(width, height)])
    drafted = decoded.draft(decoded.mode, (width // wanted, height // wanted))
    reduction = round(width / drafted[1][2]) if drafted else 1
    (folder / f"{seed}.{reduction}.jpg").write_bytes(file.getvalue())
    (folder / f"{seed}.{reduction}.raw").write_bytes(decoded.tobytes())


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write, Path(sys.argv[1]), Path(sys.argv[2])), range(int(sys.argv[3]))))
