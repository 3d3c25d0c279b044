"""The documented formulas in f64, written for clarity and sharing nothing with the Rust code.

Images have shape (height, width, channels), with full scale at 1. Results are not rounded.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from tool import Array

REACH = {"linear": 1, "cubic": 2, "mitchell": 2, "bspline": 2, "spline": 2, "lanczos3": 3}
PADDINGS: dict[str, dict[str, Any]] = {
    "clamp": {"mode": "edge"},
    "wrap": {"mode": "wrap"},
    "mirror": {"mode": "symmetric"},
    "mirror101": {"mode": "reflect"},
    "extrapolate": {"mode": "reflect", "reflect_type": "odd"},
}
# The spline prefilter's response has fallen below 1e-17 this far away.
PREFILTER_MARGIN = 30


@dataclass(frozen=True)
class Light:
    """The way from stored values to those that are filtered, and back."""

    linear: bool = False
    weighted: bool = True

    def enter(self, stored: Array) -> Array:
        color, alpha = _split(stored)
        if self.linear:
            color = np.where(color <= 0.04045, color / 12.92, ((np.abs(color) + 0.055) / 1.055) ** 2.4)
        if self.weighted and alpha.size:
            color = color * alpha
        return np.concatenate([color, alpha], axis=-1)

    def leave(self, filtered: Array) -> Array:
        color, alpha = _split(filtered)
        if self.weighted and alpha.size:
            color = np.divide(color, alpha, out=np.zeros_like(color), where=alpha > 0)
        if self.linear:
            color = np.where(color <= 0.0031308, color * 12.92, 1.055 * np.abs(color) ** (1 / 2.4) - 0.055)
        return np.concatenate([color, alpha], axis=-1)


@dataclass(frozen=True)
class Outside:
    edge: str
    background: Array

    def extend(self, image: Array, margin: int) -> Array:
        widths = ((margin, margin), (margin, margin), (0, 0))
        if self.edge == "border":
            return np.asarray(np.pad(image - self.background, widths) + self.background)
        return np.asarray(np.pad(image, widths, **PADDINGS[self.edge]))


def _split(pixels: Array) -> tuple[Array, Array]:
    colors = 1 if pixels.shape[-1] < 3 else 3
    return pixels[..., :colors], pixels[..., colors:]


def kernel(name: str, offset: Array) -> Array:
    x = np.abs(offset)
    if name == "linear":
        return np.asarray(np.maximum(1 - x, 0))
    if name == "lanczos3":
        return np.where(x < 3, np.sinc(x) * np.sinc(x / 3), 0)
    b, c = {"cubic": (0, 1 / 2), "mitchell": (1 / 3, 1 / 3), "bspline": (1, 0), "spline": (1, 0)}[name]
    near = (12 - 9 * b - 6 * c) * x**3 + (-18 + 12 * b + 6 * c) * x**2 + 6 - 2 * b
    far = (-b - 6 * c) * x**3 + (6 * b + 30 * c) * x**2 + (-12 * b - 48 * c) * x + 8 * b + 24 * c
    return np.where(x < 1, near, np.where(x < 2, far, 0)) / 6


def _separable(rows: Array, image: Array, columns: Array) -> Array:
    return np.asarray(np.einsum("yj,jic,xi->yxc", rows, image, columns, optimize=True))


def _coefficients(image: Array, name: str, outside: Outside, margin: int) -> Array:
    """What the kernel weights, out to `margin` pixels beyond the image."""
    if name != "spline":
        return outside.extend(image, margin)
    wide = outside.extend(image, margin + PREFILTER_MARGIN)
    rows, columns = (np.linalg.inv((np.eye(n, k=-1) + 4 * np.eye(n) + np.eye(n, k=1)) / 6) for n in wide.shape[:2])
    inner = slice(PREFILTER_MARGIN, -PREFILTER_MARGIN)
    return _separable(rows[inner], wide, columns[inner])


def interpolate(image: Array, x: Array, y: Array, name: str, outside: Outside) -> Array:
    height, width = image.shape[:2]
    margin = 5 + math.ceil(max(0, -x.min(), -y.min(), x.max() - width, y.max() - height))
    source, x, y = _coefficients(image, name, outside, margin), x + margin, y + margin
    if name == "nearest":
        return np.asarray(source[np.floor(y).astype(int), np.floor(x).astype(int)])

    def taps(at: Array) -> tuple[Array, Array]:
        indices = np.floor(at - 0.5).astype(int)[..., None] + np.arange(1 - REACH[name], 1 + REACH[name])
        weights = kernel(name, indices + 0.5 - at[..., None])
        return indices, weights / weights.sum(-1, keepdims=True)

    (columns, across), (rows, down) = taps(x), taps(y)
    patches = source[rows[..., :, None], columns[..., None, :]]
    return np.asarray(np.einsum("...j,...jic,...i->...c", down, patches, across))


def rotate(image: Array, outside: Outside, degrees: float, name: str, expand: bool = False) -> Array:
    height, width = rows, columns = image.shape[:2]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if expand:
        columns = math.ceil(abs(width * cos) + abs(height * sin))
        rows = math.ceil(abs(width * sin) + abs(height * cos))
    u, v = np.meshgrid(np.arange(columns) + 0.5 - columns / 2, np.arange(rows) + 0.5 - rows / 2)
    return interpolate(image, u * cos - v * sin + width / 2, u * sin + v * cos + height / 2, name, outside)


def scale(image: Array, outside: Outside, size: tuple[int, int], name: str, antialias: bool = True) -> Array:
    height, width = image.shape[:2]
    margin = math.ceil(3 * max(width / size[0], height / size[1], 1)) + 1

    def weights(src: int, dst: int) -> Array:
        pixel, x, ratio = np.arange(-margin, src + margin)[None, :], np.arange(dst)[:, None], src / dst
        if name == "nearest":
            table = pixel == (2 * x + 1) * src // (2 * dst)
        elif name == "area":
            table = np.maximum(np.minimum(pixel + 1, (x + 1) * ratio) - np.maximum(pixel, x * ratio), 0)
        else:
            table = kernel(name, (pixel + 0.5 - (x + 0.5) * ratio) / (max(ratio, 1) if antialias else 1))
        return np.asarray(table / table.sum(1, keepdims=True))

    return _separable(weights(height, size[1]), _coefficients(image, name, outside, margin), weights(width, size[0]))


def moving_average(image: Array, outside: Outside, radius: tuple[int, int]) -> Array:
    margin = max(radius)

    def window(length: int, reach: int) -> Array:
        distance = np.abs(np.arange(-margin, length + margin)[None, :] - np.arange(length)[:, None])
        return np.asarray((distance <= reach) / (2 * reach + 1))

    return _separable(
        window(image.shape[0], radius[1]), outside.extend(image, margin), window(image.shape[1], radius[0])
    )


def sobel(image: Array, outside: Outside, combine: Callable[[Array, Array], Array]) -> Array:
    wide = _split(outside.extend(image, 1))[0]
    across, down = wide[:, 2:] - wide[:, :-2], wide[2:] - wide[:-2]
    gx, gy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.concatenate([combine(gx, gy), _split(image)[1]], axis=-1)


def pixelize(
    image: Array,
    outside: Outside,
    block: tuple[int, int],
    offset: tuple[int, int],
    region: tuple[int, int, int, int],
    shape: str,
    ratio: tuple[float, float],
) -> Array:
    """NaN marks the pixels outside the region, which keep their stored values."""
    y, x = np.indices(image.shape[:2])
    left, top, width, height = region
    changed = (left <= x) & (x < left + width) & (top <= y) & (y < top + height)
    (column, lx), (row, ly) = np.divmod(x - offset[0], block[0]), np.divmod(y - offset[1], block[1])
    dx = np.abs(lx + 0.5 - block[0] / 2) / (ratio[0] * block[0] / 2)
    dy = np.abs(ly + 0.5 - block[1] / 2) / (ratio[1] * block[1] / 2)
    in_shape = {"square": np.maximum(dx, dy), "round": dx**2 + dy**2, "diamond": dx + dy}[shape] <= 1
    result = np.full_like(image, np.nan)
    for i, j in set(zip(column[changed], row[changed], strict=True)):
        part = changed & (column == i) & (row == j)
        result[part] = np.where(in_shape[part][:, None], image[part].mean(0), outside.background)
    return result
