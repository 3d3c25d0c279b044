"""CPU kernels on a photograph, into memory that is already there, beside OpenCV and fast_image_resize."""

import itertools
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from measure import Row, bench, median_ms, output_of

ANGLE = math.degrees(-0.5)
ROUNDS = 3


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


def printed_ms(command: Callable[[], str]) -> float:
    return float(command())


def measure(binary: Path, photo: Path, fir: Path, threads: int, scratch: Path) -> list[Row]:
    cv2.setNumThreads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    rows = []
    for name, mode, channels in (("grey", cv2.IMREAD_GRAYSCALE, 1), ("RGB", cv2.IMREAD_COLOR, 3)):
        image: Any = cv2.imread(str(photo), mode)
        path = scratch / "photo.pnm"
        cv2.imwrite(str(path), image)
        peers = [
            (step, f"OpenCV {cv2.__version__}", partial(median_ms, work)) for step, work in opencv_work(image).items()
        ]
        for factor, kernel in itertools.product((0.3, 1.5), ("cubic", "lanczos3")):
            command = partial(output_of, fir, path, *scaled(image, 1), channels, *scaled(image, factor), kernel)
            peers.append(
                (f"scale --factor {factor} --filter {kernel}", "fast_image_resize", partial(printed_ms, command))
            )
        for step, peer, time_peer in peers:
            # Taking turns, so that a busy spell of the machine cannot fall on one side alone.
            rounds = [
                (bench(binary, [step], path, "--device", "cpu")[0]["ms"]["kernels"], time_peer()) for _ in range(ROUNDS)
            ]
            ours, theirs = (min(times) for times in zip(*rounds, strict=True))
            rows.append(Row(step, name, ours, peer, theirs))
    del os.environ["RAYON_NUM_THREADS"]
    return rows
