"""Pictures to plant faults in: photographs, graphics and float data, in sets that share none."""

import gzip
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

Array = NDArray[Any]


class Picture(NamedTuple):
    name: str
    kind: str
    # Height, width and channels. Photographs and graphics run from 0 to 1.
    values: Array


def _package_file(package: str, name: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).parent / name


def _scikit(name: str) -> Path:
    return _package_file("skimage", f"data/{name}")


def _matplotlib(name: str) -> Path:
    return _package_file("matplotlib", f"mpl-data/sample_data/{name}")


def _files(kind: str, *paths: Path) -> list[Picture]:
    def read(path: Path) -> Array:
        image = Image.open(path)
        return np.atleast_3d(np.divide(np.asarray(image.convert("L" if image.mode == "L" else "RGB")), np.float32(255)))

    return [Picture(path.stem, kind, read(path)) for path in paths]


def _data(name: str, values: Array) -> Picture:
    return Picture(name, "data", np.atleast_3d(values).astype(np.float32))


def _drawing(rng: Generator, mode: str, is_smooth: bool) -> Picture:
    """Shapes and words on a plain ground."""

    def color() -> tuple[int, ...]:
        return tuple(int(level) for level in rng.integers(0, 256, 3))

    zoom = 2 if is_smooth else 1
    image = Image.new("RGB", (400 * zoom, 300 * zoom), ["white", "black", "#246"][rng.integers(3)])
    draw = ImageDraw.Draw(image)
    for index in range(48):
        x, y, width, height = (int(n) * zoom for n in rng.integers([-20, -20, 8, 8], [390, 290, 90, 90]))
        box = (x, y, x + width, y + height)
        if index % 4 == 0:
            draw.ellipse(box, color())
        elif index % 4 == 1:
            draw.rectangle(box, color())
        elif index % 4 == 2:
            draw.line(box, color(), 2 * zoom)
        else:
            draw.text((x, y), f"Texel {rng.integers(1000)}", color(), ImageFont.load_default(16 * zoom))
    return Picture("drawing", "graphic", np.atleast_3d(np.asarray(image.reduce(zoom).convert(mode))) / 255)


def _computed(rng: Generator) -> list[Picture]:
    y, x = np.mgrid[:300, :400]
    sources = rng.uniform([0, 0, 3], [400, 300, 12], (4, 3))
    waves = sum(np.sin(np.hypot(x - at_x, y - at_y) / length) for at_x, at_y, length in sources)

    def field(channels: int) -> Array:
        octaves = (
            ndimage.gaussian_filter(rng.normal(size=(300, 400, channels)), (s, s, 0)) * s**1.5 for s in (1, 4, 9)
        )
        return np.asarray(sum(octaves))

    drawings = [_drawing(rng, mode, is_smooth) for mode in ("RGB", "L") for is_smooth in (False, True)]
    return [*drawings, _data("waves", np.asarray(waves)), _data("flow", field(3)), _data("radiance", np.exp(field(3)))]


def _outside(name: str) -> Path:
    return Path(os.environ["TEXRESAMPLE_TEST_DATA"], name)


def tuning(rng: Generator) -> list[Picture]:
    """The set that thresholds may be tuned on."""
    ours = Path(__file__).resolve().parents[2] / "testdata"
    photographs = [ours / "camera.pgm", ours / "coffee.png", _outside("gegl/parliament_0.png")]
    photographs += map(_scikit, ["moon.png", "brick.png", "coins.png", "hubble_deep_field.jpg", "astronaut.png"])
    photographs += map(
        _scikit, ["chelsea.png", "rocket.jpg", "ihc.png", "gravel.png", "motorcycle_left.png", "cell.png"]
    )
    graphics = [*map(_scikit, ["page.png", "phantom.png", "logo.png", "horse.png", "text.png"])]
    scan = np.frombuffer(gzip.decompress(_matplotlib("s1045.ima.gz").read_bytes()), ">u2").reshape(256, 256)
    return [
        *_files("photograph", *photographs),
        *_files("graphic", _outside("cuda-samples/teapot512.pgm"), *graphics),
        _data("topography", np.load(_matplotlib("topobathy.npz"))["topo"]),
        _data("elevation", np.load(_matplotlib("jacksboro_fault_dem.npz"))["elevation"]),
        _data("scan", scan),
        *_computed(rng),
    ]


def held_out(rng: Generator) -> list[Picture]:
    """The set that is only measured. Tuning on a result of it calls for a new one."""
    photographs = [*map(_outside, ["exif-orientation/Portrait_1.jpg", "photo/icc_profile.png"])]
    photographs += map(_scikit, ["retina.jpg", "clock_motion.png", "grass.png", "microaneurysms.png"])
    graphics = [_scikit("color.png"), *map(_matplotlib, ["logo2.png", "Minduka_Present_Blue_Pack.png"])]
    faces = np.load(_scikit("lfw_subset.npy"))[:196].reshape(14, 14, 25, 25).swapaxes(1, 2).reshape(350, 350)
    disparity = np.load(_scikit("motorcycle_disp.npz"))["arr_0"]
    return [
        *_files("photograph", *photographs, _matplotlib("grace_hopper.jpg")),
        *_files("graphic", *graphics),
        _data("disparity", np.nan_to_num(disparity, posinf=0)),
        _data("faces", faces),
        *_computed(rng),
    ]
