"""libjpeg-turbo's side of the JPEG tests: libjpeg.py write|decode|encode FOLDER PHOTO."""

import io
import random
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageFile

# Pillow needs room for the whole of a progressive file, and noise outgrows its guess.
ImageFile.MAXBLOCK = 1 << 20

SAMPLINGS = "1x1 2x1 1x2 2x2 3x1 1x3 3x2 4x1 1x4 4x2 2x4 2x2,2x1,1x2 1x1,2x2,1x1 4x1,2x1,1x1 1x2,1x2,1x2"


def write(folder: Path, photo: Image.Image) -> None:
    rng = random.Random(1)
    for index in range(2000):
        width, height = (rng.randint(1, rng.choice([9, 40, 100])) for _ in range(2))
        image = rng.choice(
            [
                photo.crop((150, 100, 150 + width, 100 + height)),
                photo.resize((width, height), Image.Resampling.NEAREST),
                Image.frombytes("RGB", (width, height), rng.randbytes(3 * width * height)),
            ]
        )
        path, quality = folder / f"{index}.jpg", rng.randint(1, 100)
        if index % 3:
            progressive, optimize = rng.random() < 0.4, rng.random() < 0.4
            image = image.convert(rng.choice(["L", "CMYK", "RGB", "RGB", "RGB"]))
            image.save(path, quality=quality, subsampling=rng.randrange(3), progressive=progressive, optimize=optimize)
            continue
        command = ["cjpeg", "-quality", str(quality), "-sample", rng.choice(SAMPLINGS.split())]
        for option in [["-progressive"], ["-optimize"], ["-rgb"], ["-restart", f"{rng.randint(1, 9)}B"]]:
            command += option if rng.random() < 0.3 else []
        source = b"P6 %d %d 255\n" % image.size + image.tobytes()
        path.write_bytes(subprocess.run(command, input=source, capture_output=True, check=True).stdout)


def decoded(file: bytes, reduction: int = 1) -> bytes:
    image = Image.open(io.BytesIO(file))
    # Unlike whole pixels, fractions can ask for any reduction of a tiny image.
    image.draft(None, tuple(side / (1.5 * reduction) for side in image.size))  # type: ignore[arg-type]
    return (image.convert("RGB") if image.mode == "CMYK" else image).tobytes()


def decode(folder: Path) -> None:
    for path in list(folder.glob("*.jpg")):
        file = path.read_bytes()
        Path(f"{path}.raw").write_bytes(b"".join(decoded(file, reduction) for reduction in [1, 2, 4, 8]))


def encode(folder: Path) -> None:
    paths, equal = list(folder.glob("*.jpg")), 0
    for path in paths:
        quality, subsampling = map(int, path.name.split("-")[:2])
        with Image.open(path) as ours:
            source = Image.frombytes(ours.mode, ours.size, path.with_suffix(".raw").read_bytes())
        theirs = io.BytesIO()
        source.save(theirs, "JPEG", quality=quality, subsampling=subsampling)
        if decoded(theirs.getvalue()) == decoded(path.read_bytes()):
            equal += 1
        else:
            print(path.name, "differs")
    print(equal, "of", len(paths), "equal")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), Image.open(sys.argv[3]).convert("RGB"))
    else:
        {"decode": decode, "encode": encode}[sys.argv[1]](Path(sys.argv[2]))
