"""Peak memory: one very large image in each format that is read in bands, and batches under --memory.

    python3 benches/memory.py BINARY PHOTO SCRATCH_FOLDER

The scratch folder needs 4 GB. With pyvips, libvips's thumbnail of the same files stands beside ours.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY, PHOTO, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:4])
JOBS = ["scale --width 256", "scale --factor 0.5 --filter spline", "moving-average --radius 65"]
BY_VIPS = "import pyvips, sys; pyvips.Image.thumbnail(sys.argv[1], 256, height=768).write_to_file('vips.png')"


def cost(command: list[str]) -> str:
    """A child's peak starts from this interpreter's, which is why that holds no image."""
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return f"{usage.ru_maxrss / 1024:5.0f} MiB, {time.perf_counter() - started:5.1f} s"


def ours(arguments: str) -> list[str]:
    return [str(BINARY), *arguments.split(), "--quiet"]


def large_images() -> None:
    for extension in ("ppm", "png", "tif", "jpg"):
        subprocess.run(ours(f"scale --size 10000x30000 {PHOTO} -o large.{extension} --device cpu"), check=True)
        for job in JOBS:
            print(f"{extension} {job:36}{cost(ours(f'{job} large.{extension} -o out.{extension}'))}", flush=True)
        if importlib.util.find_spec("pyvips") and extension != "ppm":
            peer = cost([sys.executable, "-c", BY_VIPS, f"large.{extension}"])
            print(f"{extension} {'libvips, to a width of 256':36}{peer}")
        for name in ("large", "out"):
            os.remove(f"{name}.{extension}")


def batches() -> None:
    os.mkdir("batch")
    for width in (300, 900, 1600, 2600):
        for extension in ("png", "jpg", "ppm", "tif"):
            subprocess.run(ours(f"scale --width {width} {PHOTO} -o one.{extension}"), check=True)
            for copy in range(6):
                shutil.copy(f"one.{extension}", f"batch/{copy}-{width}.{extension}")
    for mebibytes in (64, 256):
        for job in ("rotate", "scale --factor 0.5", "scale --factor 1.3"):
            peak = cost(ours(f"{job} batch -o out --memory {mebibytes}M --jobs 16 --device cpu"))
            print(f"--memory {mebibytes}M {job:36}{peak}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        os.chdir(folder)
        large_images()
        batches()


if __name__ == "__main__":
    main()
