"""GPU kernels on 8192 x 8192 noise, between CUDA events, beside NPP and CuPy."""

import math
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from measure import REPEATS, Row, bench, output_of

SIDE = 8192
WORK = {
    "rotate, linear": "rotate --angle 0.5rad",
    "rotate, cubic": "rotate --angle 0.5rad --filter cubic",
    "rotate, spline": "rotate --angle 0.5rad --filter spline",
    "enlarge 2x, linear": "scale --factor 2 --filter linear",
    "enlarge 2x, cubic": "scale --factor 2 --filter cubic",
    "enlarge 2x, Lanczos": "scale --factor 2 --filter lanczos3",
    "shrink to 2500, area": "scale --size 2500x2500 --filter area",
    "pixelize 16": "pixelize",
    "Sobel": "sobel --variant texture",
    "Sobel, shared": "sobel --variant shared",
    "moving average 1": "moving-average --radius 1",
    "moving average 13": "moving-average --radius 13",
    "moving average 100": "moving-average --radius 100",
}
# Channels, depth and options of the formats that NPP is not timed on.
OTHER_FORMATS = {
    "RGB": (3, "8", ""),
    "RGBA, weighted": (4, "8", ""),
    "RGB, linear light": (3, "8", " --linear-light"),
    "grey u16": (1, "16", ""),
    "grey f32": (1, "f32", ""),
}


def write_noise(path: Path, side: int, channels: int) -> Path:
    header = f"P7\nWIDTH {side}\nHEIGHT {side}\nDEPTH {channels}\nMAXVAL 255\nENDHDR\n"
    path.write_bytes(header.encode() + np.random.default_rng(1).bytes(side * side * channels))
    return path


def time_ours(binary: Path, options: str, large: list[Any], small: list[Any]) -> dict[str, dict[str, Any]]:
    records: dict[str, dict[str, Any]] = {}
    for enlarges, image in ((False, large), (True, small)):
        names = [name for name in WORK if name.startswith("enlarge") == enlarges]
        steps = [WORK[name] + options for name in names]
        records.update(zip(names, bench(binary, steps, "--device", "gpu", *image), strict=True))
    return {name: records[name] for name in WORK}


def row_of(name: str, image: str, record: dict[str, Any]) -> Row:
    return Row(name, image, record["ms"]["kernels"], note=f"{record['ratio_to_copy']:.2f}x a copy")


def time_cupy_spline(path: Path) -> float:
    import cupy
    from cupyx.profiler import benchmark
    from cupyx.scipy import ndimage

    image = cupy.asarray(np.fromfile(path, np.uint8)[-SIDE * SIDE :].reshape(SIDE, SIDE))
    options = {"reshape": False, "order": 3, "output": cupy.empty_like(image)}
    times = benchmark(ndimage.rotate, (image, math.degrees(0.5)), options, n_repeat=REPEATS, n_warmup=1).gpu_times
    return float(statistics.median(times[0])) * 1000


def time_npp(scratch: Path, part: str, channels: int, large: Path, other: Path) -> dict[str, float]:
    npp = scratch / "npp"
    if not npp.exists():
        output_of("nvcc", "-O2", Path(__file__).with_name("npp.cpp"), "-o", npp, "-lnppig", "-lnppif", "-lnppc")
    lines = output_of(npp, part, channels, large, other).splitlines()
    return {name: float(time) for name, time in (line.split("\t") for line in lines)}


def measure(binary: Path, scratch: Path) -> list[Row]:
    rows = []
    for image, channels in (("grey", 1), ("RGBA", 4)):
        large, small = (write_noise(scratch / f"{side}.pam", side, channels) for side in (SIDE, SIDE // 2))
        theirs = {name: ("NPP", time) for name, time in time_npp(scratch, "kernels", channels, large, small).items()}
        if channels == 1:
            theirs["rotate, spline"] = ("CuPy", time_cupy_spline(large))
        for name, record in time_ours(binary, " --alpha independent", [large], [small]).items():
            rows.append(row_of(name, image, record))
            rows[-1].peer, rows[-1].theirs = theirs.get(name, ("", None))
    for image, (channels, depth, options) in OTHER_FORMATS.items():
        sizes = (["--size", f"{side}x{side}", "--channels", channels, "--depth", depth] for side in (SIDE, SIDE // 2))
        rows += [row_of(name, image, record) for name, record in time_ours(binary, options, *sizes).items()]
    return rows
