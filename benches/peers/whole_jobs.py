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

REPEATS = 5
FOLDER_FILES = 48
# At this quality all tools halve the chroma's resolution.
QUALITY = 85
VIPS_OPTIONS = {".png": "[compression=1,filter=up]", ".jpg": f"[Q={QUALITY}]"}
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
    return f"{output}{VIPS_OPTIONS.get(output.suffix, '')}"


def by_opencv(work: Work, source: Path, output: Path) -> None:
    # OpenCV's default PNG settings are its fastest.
    options = [cv2.IMWRITE_JPEG_QUALITY, QUALITY] if output.suffix == ".jpg" else []
    cv2.imwrite(str(output), work.opencv(cv2.imread(str(source), cv2.IMREAD_UNCHANGED)), options)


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
    inputs = {"PGM": (scratch / "photo.pgm", scratch / "result.pgm")}
    for name, suffix, options in (("PNG", "png", {}), ("JPEG", "jpg", {"Q": QUALITY})):
        single, folder, results = scratch / f"photo.{suffix}", scratch / suffix, scratch / f"{suffix}-results"
        image.write_to_file(str(single), strip=True, **options)
        folder.mkdir()
        results.mkdir()
        for index in range(FOLDER_FILES):
            left, top = index % 8 * (image.width - 1024) // 7, index // 8 * (image.height - 768) // 5
            image.crop(left, top, 1024, 768).write_to_file(str(folder / f"{index}.{suffix}"), strip=True, **options)
        inputs |= {name: (single, scratch / f"result.{suffix}"), f"{FOLDER_FILES} {name}s": (folder, results)}
    return inputs


def milliseconds_to_write(job: Callable[[], object], output: Path) -> float:
    """No tool pays for removing another's output."""
    for file in output.iterdir() if output.is_dir() else [output]:
        file.unlink(missing_ok=True)
    return milliseconds_of(job)


def medians_in_turn(jobs: dict[str, Callable[[], object]], output: Path) -> dict[str, float]:
    """The tools take turns, so that a slow spell costs all alike. The first round warms up."""
    rounds = [{name: milliseconds_to_write(job, output) for name, job in jobs.items()} for _ in range(1 + REPEATS)]
    return {name: statistics.median(times[name] for times in rounds[1:]) for name in jobs}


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
            command += ["--quality", str(QUALITY)] if "JPEG" in name else []
            peers = {"OpenCV": by_opencv, "libvips": by_vips}
            jobs = {peer: partial(on_all_cores, partial(job, work), source, output) for peer, job in peers.items()}
            times = medians_in_turn({"ours": partial(output_of, *command), **jobs}, output)
            ours = times["ours"]
            faster = min(peers, key=times.__getitem__)
            gains.append(times[faster] / ours)
            # Once, since it is slower than all the others together.
            vips_command = partial(on_all_cores, partial(by_vips_command, work), source, output)
            command_gains.append(milliseconds_to_write(vips_command, output) / ours)
            note = f"{command_gains[-1]:.1f}x the vips command; {peak_mebibytes(command, scratch):.0f} MiB"
            rows.append(Row(work.step, name, ours, faster, times[faster], note))
    means = [statistics.geometric_mean(values) for values in (gains, command_gains)]
    print(f"\nGeometric means: {means[0]:.2f}x the faster library, {means[1]:.2f}x the vips command.")
    return rows
