"""File to file on the CPU. texresample is timed from process start to exit; libvips and OpenCV in this process."""

import os
import statistics
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import pyvips
from kernels_cpu import ANGLE, rotate, scaled
from measure import Row, milliseconds_of, output_of

REPEATS = 7
FOLDER_FILES = 48
FAST_PNG = "[compression=1,filter=up]"
WINDOW = 27


@dataclass
class Work:
    step: str
    opencv: Callable[[Any], Any]
    vips: Callable[[Any], Any]
    # The operation of the vips command, and its arguments after the two files.
    command: list[str]
    reads_in_order: bool = True


def vips_rotate(image: Any) -> Any:
    turned = image.rotate(-ANGLE)
    left, top = (turned.width - image.width) // 2, (turned.height - image.height) // 2
    return turned.embed(-left, -top, image.width, image.height)


def vips_average(image: Any) -> Any:
    return image.convsep(pyvips.Image.new_from_list([[1] * WINDOW], scale=WINDOW), precision="integer")


def work_list(scratch: Path) -> list[Work]:
    mask = scratch / "mask.mat"
    mask.write_text(f"{WINDOW} 1 {WINDOW} 0\n{' 1' * WINDOW}\n")
    return [
        Work("rotate", lambda image: rotate(image, cv2.INTER_LINEAR), vips_rotate, ["rotate", str(-ANGLE)], False),
        Work(
            "scale --factor 0.3 --filter lanczos3",
            lambda image: cv2.resize(image, scaled(image, 0.3), interpolation=cv2.INTER_AREA),
            lambda image: image.resize(0.3, kernel="lanczos3"),
            ["resize", "0.3"],
        ),
        Work(
            "moving-average --radius 13",
            lambda image: cv2.blur(image, (WINDOW, WINDOW), borderType=cv2.BORDER_REPLICATE),
            vips_average,
            ["convsep", str(mask), "--precision=integer"],
        ),
    ]


def vips_name(output: Path) -> str:
    return f"{output}{FAST_PNG if output.suffix == '.png' else ''}"


def by_opencv(work: Work, source: Path, output: Path) -> None:
    # OpenCV's default PNG settings are its fastest.
    cv2.imwrite(str(output), work.opencv(cv2.imread(str(source), cv2.IMREAD_UNCHANGED)))


def by_vips(work: Work, source: Path, output: Path) -> None:
    if source.suffix == ".pgm":
        # The libvips that pip installs has no Netpbm, so the samples are mapped and written raw, as it would.
        with source.open("rb") as file:
            _, (width, height), _ = file.readline(), map(int, file.readline().split()), file.readline()
            work.vips(pyvips.Image.rawload(str(source), width, height, 1, offset=file.tell())).rawsave(str(output))
        return
    image = pyvips.Image.new_from_file(str(source), access="sequential" if work.reads_in_order else "random")
    work.vips(image).write_to_file(vips_name(output))


def by_vips_command(work: Work, source: Path, output: Path) -> None:
    subprocess.run(["vips", work.command[0], source, vips_name(output), *work.command[1:]], check=True)


def on_all_cores(job: Callable[[Path, Path], None], source: Path, output: Path) -> None:
    if source.is_file():
        return job(source, output)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda file: job(file, output / file.name), source.iterdir()))


def make_inputs(photo: Path, scratch: Path) -> dict[str, tuple[Path, Path]]:
    image = pyvips.Image.new_from_file(str(photo))
    grey: Any = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(str(scratch / "photo.pgm"), grey)
    image.write_to_file(str(scratch / "photo.png"), strip=True)
    for folder in ("folder", "results"):
        (scratch / folder).mkdir()
    for index in range(FOLDER_FILES):
        left, top = index % 8 * (image.width - 1024) // 7, index // 8 * (image.height - 768) // 5
        image.crop(left, top, 1024, 768).write_to_file(str(scratch / "folder" / f"{index}.png"), strip=True)
    return {
        "PGM": (scratch / "photo.pgm", scratch / "result.pgm"),
        "PNG": (scratch / "photo.png", scratch / "result.png"),
        f"{FOLDER_FILES} PNGs": (scratch / "folder", scratch / "results"),
    }


def medians_in_turn(jobs: dict[str, Callable[[], object]], output: Path) -> dict[str, float]:
    """The tools take turns, so that a slow spell costs all alike. None pays for removing another's output."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + REPEATS):
        for name, job in jobs.items():
            for file in output.iterdir() if output.is_dir() else [output]:
                file.unlink(missing_ok=True)
            times[name].append(milliseconds_of(job))
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def peak_mebibytes(command: list[Any], scratch: Path) -> float:
    output_of("time", "--format=%M", "--output", scratch / "peak", *command)
    return int((scratch / "peak").read_text()) / 1024


def measure(binary: Path, photo: Path, scratch: Path) -> list[Row]:
    pyvips.cache_set_max(0)
    cv2.setNumThreads(-1)
    rows, gains, command_gains = [], [], []
    for name, (source, output) in make_inputs(photo, scratch).items():
        for work in work_list(scratch):
            command: list[str | Path] = [binary, *work.step.split(), source, "-o", output, "--device", "cpu", "--quiet"]
            peers = {"OpenCV": by_opencv, "libvips": by_vips, "vips": by_vips_command}
            jobs = {peer: partial(on_all_cores, partial(job, work), source, output) for peer, job in peers.items()}
            times = medians_in_turn({"ours": partial(output_of, *command), **jobs}, output)
            ours = times["ours"]
            faster = min(("OpenCV", "libvips"), key=times.__getitem__)
            gains.append(times[faster] / ours)
            command_gains.append(times["vips"] / ours)
            note = f"{command_gains[-1]:.1f}x the vips command; {peak_mebibytes(command, scratch):.0f} MiB"
            rows.append(Row(work.step, name, ours, faster, times[faster], note))
    means = [statistics.geometric_mean(values) for values in (gains, command_gains)]
    print(f"\nGeometric means: {means[0]:.2f}x the faster library, {means[1]:.2f}x the vips command.")
    return rows
