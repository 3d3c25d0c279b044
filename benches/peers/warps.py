"""Warps and Gaussians on 8192 x 8192 noise: on the GPU beside NPP, and on the CPU beside OpenCV."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from kernels_gpu import SIDE, time_npp, write_noise
from measure import Row, bench, median_ms

IMAGES = {"grey": 1, "RGBA": 4}
# From output to source. npp.cpp has the same.
AFFINE = np.array([[1.05, 0.2, -1000], [-0.15, 0.95, 800], [0, 0, 1]])
PERSPECTIVE = np.array([[0.9, -0.12, 500], [0.03, 0.75, 300], [4e-6, -2.5e-5, 1]])


def lens_map() -> Any:
    """Barrel distortion, which reads nearly all of the source."""
    x, y = np.meshgrid(*[np.arange(SIDE, dtype="f4") + (0.5 - SIDE / 2)] * 2, sparse=True)
    factor = 1 - 0.2 * (x * x + y * y) / SIDE**2
    return np.dstack([x * factor, y * factor]) + np.float32(SIDE / 2)


def steps(map_file: Path) -> dict[str, str]:
    def by_matrix(matrix: Any) -> str:
        return f"warp --matrix {','.join(map(str, matrix.ravel()))} --inverse --no-antialias"

    work = {
        "warp, affine": by_matrix(AFFINE),
        "warp, perspective": by_matrix(PERSPECTIVE),
        "warp, map": f"warp --map {map_file}",
        "Gaussian 1": "gaussian --sigma 1",
        "Gaussian 5": "gaussian --sigma 5",
    }
    return {name: f"{step} --alpha independent" for name, step in work.items()}


def measure_gpu(binary: Path, scratch: Path) -> list[Row]:
    map_file, rows = scratch / "lens.npy", []
    np.save(map_file, lens_map())
    work = steps(map_file)
    for image, channels in IMAGES.items():
        path = write_noise(scratch / "noise.pam", SIDE, channels)
        theirs = time_npp(scratch, "warps", channels, path, map_file)
        for name, record in zip(work, bench(binary, list(work.values()), "--device", "gpu", path), strict=True):
            rows.append(Row(name, image, record["ms"]["kernels"], "NPP", theirs[name]))
    return rows


def opencv_work(image: Any, points: Any) -> dict[str, Callable[[], object]]:
    import cv2

    output, flags = np.empty_like(image), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    # OpenCV's pixel centres lie at integers.
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    affine, perspective = (np.linalg.inv(half) @ matrix @ half for matrix in (AFFINE, PERSPECTIVE))
    points, no_second_map = points - 0.5, np.empty(0, "f4")

    def gaussian(sigma: int) -> object:
        return cv2.GaussianBlur(image, (8 * sigma + 1,) * 2, sigma, output, sigma, cv2.BORDER_REPLICATE)

    return {
        "warp, affine": lambda: cv2.warpAffine(image, affine[:2], (SIDE, SIDE), output, flags),
        "warp, perspective": lambda: cv2.warpPerspective(image, perspective, (SIDE, SIDE), output, flags),
        "warp, map": lambda: cv2.remap(image, points, no_second_map, cv2.INTER_LINEAR, output),
        "Gaussian 1": partial(gaussian, 1),
        "Gaussian 5": partial(gaussian, 5),
    }


def measure_cpu(binary: Path, threads: int, scratch: Path) -> list[Row]:
    import cv2

    cv2.setNumThreads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    map_file, points, rows = scratch / "lens.npy", lens_map(), []
    np.save(map_file, points)
    for image, channels in IMAGES.items():
        path = write_noise(scratch / "noise.pam", SIDE, channels)
        peers = opencv_work(
            np.fromfile(path, np.uint8)[-SIDE * SIDE * channels :].reshape(SIDE, SIDE, -1).copy(), points
        )
        for name, step in steps(map_file).items():
            ours = bench(binary, [step], "--device", "cpu", path)[0]["ms"]["kernels"]
            rows.append(Row(name, image, ours, f"OpenCV {cv2.__version__}", median_ms(peers[name])))
    del os.environ["RAYON_NUM_THREADS"]
    return rows
