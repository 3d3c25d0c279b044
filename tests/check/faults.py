"""Faults, planted by NumPy, SciPy, OpenCV and Pillow. Each makes the expected image and the faulty one."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from pictures import Array
from PIL import Image
from scipy import ndimage


@dataclass
class Planted:
    expected: Array
    faulty: Array
    # What a right answer also says, if the expected image comes first.
    figures: dict[str, float] = field(default_factory=dict)
    # The sample types of the two files, where the fault decides them. Such values are stored as they are.
    types: tuple[str, str] | None = None


# None means that the fault does not apply to the image.
Fault = Callable[[Generator, Array], Planted | None]


def pick(rng: Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def _is_unit(image: Array) -> bool:
    return bool(image.min() >= 0 and image.max() <= 1)


def _warp(image: Array, matrix: Array, flags: int = cv2.INTER_LINEAR, edge: int = cv2.BORDER_REPLICATE) -> Array:
    return np.atleast_3d(cv2.warpAffine(image, matrix, image.shape[1::-1], flags=flags, borderMode=edge))


def _turn(image: Array, degrees: float, zoom: float = 1) -> Array:
    height, width, _ = image.shape
    return np.asarray(cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom))


def _blur(image: Array, sigma: float, mode: str = "nearest") -> Array:
    return np.asarray(ndimage.gaussian_filter(image, (sigma, sigma, 0), mode=mode))


def _any_edge(rng: Generator) -> int:
    return int(pick(rng, cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_WRAP))


def shift(rng: Generator, image: Array) -> Planted:
    x, y = pick(rng, (0.5, 0.5), (-0.5, 0), (1, 0), (0, -1), rng.integers(1, 20, 2), rng.uniform(-6, 6, 2))
    base = _turn(image, pick(rng, 0, 0, rng.uniform(-40, 40)))
    moved = base + np.array([[0, 0, x], [0, 0, y]])
    edge = _any_edge(rng)
    return Planted(_warp(image, base, edge=edge), _warp(image, moved, edge=edge))


def edges(rng: Generator, image: Array) -> Planted:
    if rng.random() < 0.6:
        sigma, (one, other) = rng.uniform(0.7, 2.5), rng.permutation(["nearest", "wrap", "constant"])[:2]
        return Planted(_blur(image, sigma, one), _blur(image, sigma, other))
    turn = _turn(image, rng.uniform(8, 45))
    return Planted(_warp(image, turn), _warp(image, turn, edge=pick(rng, cv2.BORDER_CONSTANT, cv2.BORDER_WRAP)))


def rounding(rng: Generator, image: Array) -> Planted:
    smooth, way = _blur(image, 0.8), rng.integers(5 if _is_unit(image) else 3)
    if way == 0:
        return Planted(smooth, smooth.astype(np.float16), types=("f4", pick(rng, "f2", "f4")))
    if way == 1:
        return Planted(_blur(smooth, 0.6), _blur(smooth.astype(np.float16).astype(np.float32), 0.6), types=("f4", "f4"))
    if way == 2:
        return Planted(_blur(image.astype(np.float64), 0.8), smooth, types=("f4", "f4"))
    kind, white = pick(rng, ("u1", 255), ("u2", 65535))
    sloppy = smooth * white + (0 if way == 3 else rng.uniform(0.3, 0.7, smooth.shape))
    return Planted(np.round(smooth * white), np.floor(sloppy), types=(kind, kind))


def gamma(rng: Generator, image: Array) -> Planted | None:
    if not _is_unit(image):
        return None
    if rng.random() < 0.25:
        return Planted(_blur(image, 1), _blur(image**2.2, 1) ** (1 / 2.2))
    decoded = np.where(image <= 0.04045, image / 12.92, ((image + 0.055) / 1.055) ** 2.4)
    return Planted(image, pick(rng, decoded, image**2.2, image ** (1 / 2.2), image ** rng.uniform(1.15, 1.8)))


def alpha(rng: Generator, image: Array) -> Planted | None:
    if not _is_unit(image):
        return None
    height, width, _ = image.shape
    y, x = np.mgrid[:height, :width]
    disc = np.atleast_3d(np.hypot(x - width / 2, y - height / 2) < min(width, height) * rng.uniform(0.25, 0.45))
    cover = _blur(disc.astype(np.float32), rng.uniform(1, 8))
    if rng.random() < 0.5:
        return Planted(np.dstack([image, cover]), np.dstack([image * cover, cover]))
    fringed, cover = _blur(image * disc, 1.5), _blur(disc.astype(np.float32), 1.5)
    return Planted(np.dstack([fringed / np.maximum(cover, 1e-6), cover]), np.dstack([fringed, cover]))


def flip(rng: Generator, image: Array) -> Planted:
    by_columns = image.transpose(1, 0, 2).reshape(image.shape)
    return Planted(image, pick(rng, image[::-1], image[::-1], image[:, ::-1], image[::-1, ::-1], by_columns))


def channel_order(rng: Generator, image: Array) -> Planted | None:
    return Planted(image, image[..., pick(rng, [2, 1, 0], [1, 2, 0], [0, 2, 1])]) if image.shape[2] == 3 else None


def value_range(rng: Generator, image: Array) -> Planted:
    if not _is_unit(image) or rng.random() < 0.45:
        gain = pick(rng, 0.5, 2, 1 / 9, rng.uniform(0.6, 0.95), rng.uniform(1.05, 1.6))
        return Planted(image, image * gain, {"gain": gain})
    smooth = _blur(image, 0.6)
    levels = np.round(smooth * 255)
    planted: Planted = pick(
        rng,
        Planted(levels, smooth * 255, {"gain": 255}, ("u1", "f4")),
        Planted(smooth, smooth * 255, {"gain": 255}, ("f4", "f4")),
        Planted(levels, levels, {"gain": 1 / 257}, ("u1", "u2")),
        Planted(np.round(smooth * 65535), np.round(smooth * 4095), {"gain": 1 / 16}, ("u2", "u2")),
    )
    return planted


def blank(rng: Generator, image: Array) -> Planted:
    height, width, channels = image.shape
    faulty = image.copy()
    fill = pick(rng, 0, 0, 0, np.nan, 0xCD / 255 if _is_unit(image) else 0)
    top, left, block = rng.integers(height // 2), rng.integers(width // 2), pick(rng, 16, 32)
    parts: list[Any] = pick(
        rng,
        [np.s_[:]],
        [np.s_[int(height * rng.uniform(0.2, 0.9)) :]],
        [np.s_[:, int(width * rng.uniform(0.2, 0.9)) :]],
        [np.s_[(height - 2) // block * block :], np.s_[:, (width - 2) // block * block :]],
        [np.s_[top : top + 2 * block, left : left + 2 * block]],
        [np.s_[1::2]],
        [np.s_[..., channels - 1]],
        [np.unravel_index(np.arange(image.size // pick(rng, 3, 4), image.size), image.shape)],
    )
    for part in parts:
        faulty[part] = fill
    return Planted(image, faulty, types=("f4", "f4") if np.isnan(fill) else None)


def pitch(rng: Generator, image: Array) -> Planted | None:
    height, width, channels = image.shape
    row, align = width * channels, pick(rng, 4, 32, 128, 512)
    stride = pick(rng, (row // align + 1) * align, (row // align + 1) * align, row + channels, row - channels, row * 2)
    if stride > row and rng.random() < 0.6:
        padded = rng.uniform(image.min(), image.max(), (height, stride)) * pick(rng, 0, 0, 1)
        padded[:, :row] = image.reshape(height, row)
        faulty = padded.ravel()[: image.size]
    else:
        memory = np.concatenate([image.ravel(), np.zeros(height * stride)])
        faulty = memory[np.arange(height)[:, None] * stride + np.arange(row)]
    return Planted(image, faulty.reshape(image.shape), {"stride": stride})


def rotation(rng: Generator, image: Array) -> Planted:
    angle = rng.uniform(3, 80) * pick(rng, -1, 1)
    right, wrong = pick(
        rng,
        (angle, -angle),
        (0, angle),
        (angle, angle + rng.uniform(0.5, 5)),
        (angle, np.radians(angle)),
        (0, 2 * angle),
    )
    if rng.random() < 0.3:
        one, other = (ndimage.rotate(image, degrees, reshape=False, order=1) for degrees in (right, wrong))
    else:
        flags, edge = pick(rng, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST), _any_edge(rng)
        one, other = (_warp(image, _turn(image, degrees), flags, edge) for degrees in (right, wrong))
    return Planted(one, other, {"angle": wrong - right})


def zoom(rng: Generator, image: Array) -> Planted:
    height, width, _ = image.shape
    if rng.random() < 0.2:
        small = image[: height // 3, : width // 3]
        corners, centres = (ndimage.zoom(small, (3, 3, 1), order=1, mode="nearest", grid_mode=g) for g in (False, True))
        return Planted(centres, corners)
    factor = pick(rng, 2, 0.5, rng.uniform(1.01, 1.1), rng.uniform(1.1, 1.8), rng.uniform(0.6, 0.98))
    about_corner = np.array([[factor, 0, 0], [0, pick(rng, factor, factor, 1), 0]], float)
    matrix = pick(rng, _turn(image, 0, factor), about_corner)
    return Planted(
        image, _warp(image, matrix, pick(rng, cv2.INTER_LINEAR, cv2.INTER_CUBIC), _any_edge(rng)), {"zoom": factor}
    )


def filtering(rng: Generator, image: Array) -> Planted:
    if rng.random() < 0.4:
        turn, edge = _turn(image, rng.uniform(3, 87), pick(rng, 1, 1, 1.7)), _any_edge(rng)
        return Planted(_warp(image, turn, cv2.INTER_LINEAR, edge), _warp(image, turn, cv2.INTER_NEAREST, edge))
    factor = pick(rng, 2, 3, 4, rng.uniform(1.1, 3), rng.uniform(0.35, 0.9))
    part = image[: int(image.shape[0] / max(factor, 1)), : int(image.shape[1] / max(factor, 1))]
    size = (round(part.shape[1] * factor), round(part.shape[0] * factor))
    if rng.random() < 0.5:
        smooth, nearest = (cv2.resize(part, size, interpolation=f) for f in (cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT))
    else:
        planes = [Image.fromarray(plane) for plane in part.transpose(2, 0, 1)]
        filters = (Image.Resampling.BILINEAR, Image.Resampling.NEAREST)
        smooth, nearest = (np.dstack([np.asarray(plane.resize(size, f)) for plane in planes]) for f in filters)
    return Planted(np.atleast_3d(smooth), np.atleast_3d(nearest))


def layout(rng: Generator, image: Array) -> Planted | None:
    height, width, channels = image.shape
    if channels == 1:
        return None
    as_planes = image.transpose(2, 0, 1).reshape(image.shape)
    from_planes = image.reshape(channels, height, width).transpose(1, 2, 0)
    padded = np.dstack([image, np.ones((height, width))]).ravel()[: image.size].reshape(image.shape)
    return Planted(image, pick(rng, as_planes, as_planes, from_planes, padded))


def nameless(rng: Generator, image: Array) -> Planted:
    """A difference that none of the causes describes."""
    span, way = np.ptp(image), rng.integers(8 if _is_unit(image) else 7)
    if way == 7:
        file = io.BytesIO()
        Image.fromarray(np.round(image * 255).astype(np.uint8).squeeze()).save(file, "JPEG", quality=pick(rng, 30, 75))
        return Planted(image, np.atleast_3d(np.asarray(Image.open(file))) / 255)
    if way == 1 and rng.random() < 0.5:
        sizes = pick(rng, (3, 5), (3, 7), (5, 7))
        one, other = (ndimage.uniform_filter(image, (size, size, 1)) for size in sizes)
        return Planted(one, other)
    ways: list[Callable[[], Array]] = [
        lambda: image + rng.normal(0, span * rng.uniform(0.02, 0.1), image.shape),
        lambda: _blur(image, rng.uniform(0.7, 3)),
        lambda: 2 * image - _blur(image, 1),
        lambda: ndimage.median_filter(image, (3, 3, 1)),
        lambda: image + span * rng.uniform(0.05, 0.2),
        lambda: image.max() + image.min() - image,
        lambda: _warp(image, np.array([[1, rng.uniform(0.05, 0.3), 0], [0, 1, 0]])),
    ]
    return Planted(image, ways[way]())


FAULTS: dict[str, Fault] = {
    "shift": shift,
    "edges": edges,
    "rounding": rounding,
    "gamma": gamma,
    "alpha": alpha,
    "flip": flip,
    "channel-order": channel_order,
    "range": value_range,
    "blank": blank,
    "pitch": pitch,
    "rotation": rotation,
    "zoom": zoom,
    "filter": filtering,
    "layout": layout,
}
