"""CPU kernels on a photograph, into memory that is already there, beside OpenCV and fast_image_resize."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from measure import Row, bench, median_ms, output_of

ANGLE = math.degrees(-0.5)


def scaled(image: Any, factor: float) -> tuple[int, int]:
    return int(image.shape[1] * factor + 0.5), int(image.shape[0] * factor + 0.5)


def rotate(image: Any, interpolation: int, output: Any = None) -> Any:
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), ANGLE, 1)
    return cv2.warpAffine(image, matrix, (width, height), output, interpolation)


def opencv_work(image: Any) -> dict[str, Callable[[], object]]:
    output, other = np.empty_like(image), np.empty_like(image)
    gradient = np.empty(image.shape, np.int16)
    small = cv2.resize(image, scaled(image, 0.3))

    def sobel() -> None:
        for axis, magnitude in ((0, output), (1, other)):
            cv2.Sobel(image, cv2.CV_16S, 1 - axis, axis, gradient, borderType=cv2.BORDER_REPLICATE)
            cv2.convertScaleAbs(gradient, magnitude)
        cv2.add(output, other, output)

    return {
        "rotate": lambda: rotate(image, cv2.INTER_LINEAR, output),
        "rotate --filter cubic": lambda: rotate(image, cv2.INTER_CUBIC, output),
        "scale --factor 0.3 --filter area": lambda: cv2.resize(image, scaled(image, 0.3), small, 0, 0, cv2.INTER_AREA),
        "sobel": sobel,
        "moving-average --radius 1": lambda: cv2.blur(image, (3, 3), output, borderType=cv2.BORDER_REPLICATE),
        "moving-average --radius 13": lambda: cv2.blur(image, (27, 27), output, borderType=cv2.BORDER_REPLICATE),
    }


def measure(binary: Path, photo: Path, fir: Path, threads: int, scratch: Path) -> list[Row]:
    cv2.setNumThreads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    rows = []
    for name, mode, channels in (("grey", cv2.IMREAD_GRAYSCALE, 1), ("RGB", cv2.IMREAD_COLOR, 3)):
        image: Any = cv2.imread(str(photo), mode)
        path = scratch / "photo.pnm"
        cv2.imwrite(str(path), image)
        theirs = {step: (f"OpenCV {cv2.__version__}", median_ms(work)) for step, work in opencv_work(image).items()}
        for factor in (0.3, 1.5):
            for kernel in ("cubic", "lanczos3"):
                time = float(output_of(fir, path, *scaled(image, 1), channels, *scaled(image, factor), kernel))
                theirs[f"scale --factor {factor} --filter {kernel}"] = ("fast_image_resize", time)
        for record in bench(binary, list(theirs), path, "--device", "cpu", "--jobs", threads):
            rows.append(Row(record["step"], name, record["ms"]["kernels"], *theirs[record["step"]]))
    del os.environ["RAYON_NUM_THREADS"]
    return rows
