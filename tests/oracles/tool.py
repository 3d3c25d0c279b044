"""Runs the binary that TEXRESAMPLE names on NumPy arrays of shape (height, width, channels)."""

import io
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

Array = NDArray[Any]

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
TUPLE_TYPES = {1: "GRAYSCALE", 2: "GRAYSCALE_ALPHA", 3: "RGB", 4: "RGB_ALPHA"}


def full_scale(image: Array) -> int:
    return 1 if image.dtype.kind == "f" else int(np.iinfo(image.dtype).max)


def run(arguments: str, image: Array, maxval: int | None = None) -> Array:
    """The result of an operation, which must keep the image's sample type."""
    output = _call([*arguments.split(), "-"], _encode(image, maxval))
    result = tifffile.imread(io.BytesIO(output)) if image.dtype.kind == "f" else _decode_pam(output)
    assert result.dtype == image.dtype, result.dtype
    return np.atleast_3d(result)


def sample(arguments: str, image: Array, points: Array) -> Array:
    """The image's values at (x, y) points, in its own levels."""
    with tempfile.TemporaryDirectory() as folder:
        image_file, points_file = Path(folder, "image"), Path(folder, "points")
        image_file.write_bytes(_encode(image, None))
        np.savetxt(points_file, points)
        output = _call(["sample", str(image_file), "--points", str(points_file), *arguments.split()], b"")
    return np.loadtxt(io.BytesIO(output), ndmin=2) * full_scale(image)


def _call(arguments: list[str], stdin: bytes) -> bytes:
    environment = {"TEXRESAMPLE_DEVICE": "cpu", **os.environ}
    command = [os.environ["TEXRESAMPLE"], *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def _encode(image: Array, maxval: int | None) -> bytes:
    height, width, channels = image.shape
    if image.dtype.kind == "f":
        file = io.BytesIO()
        tifffile.imwrite(
            file,
            image[..., 0] if channels == 1 else image,
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="contig" if channels > 1 else None,
            extrasamples=["unassalpha"] if channels % 2 == 0 else None,
        )
        return file.getvalue()
    header = (
        f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\n"
        f"MAXVAL {maxval or full_scale(image)}\nTUPLTYPE {TUPLE_TYPES[channels]}\nENDHDR\n"
    )
    return header.encode() + image.astype(image.dtype.newbyteorder(">")).tobytes()


def _decode_pam(file: bytes) -> Array:
    header, pixels = file.split(b"ENDHDR\n", 1)
    fields = dict(line.split() for line in header.decode().splitlines()[1:])
    kind = "u2" if int(fields["MAXVAL"]) > 255 else "u1"
    shape = [int(fields[name]) for name in ("HEIGHT", "WIDTH", "DEPTH")]
    return np.frombuffer(pixels, ">" + kind).astype(kind).reshape(shape)
