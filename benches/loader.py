"""A training set's "short side 256, centre crop 224" beside torchvision: its pixels, then files a second.

    python3 benches/loader.py BINARY PHOTO SCRATCH_FOLDER

It needs a GPU and torchvision. The scratch folder should be in memory, with 4 GB free.
"""

import os
import shutil
import subprocess
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import PIL
import torchvision
from folder_runs import BINARY, CORES, OUT, folder, originals, report, report_library, seconds_of, working_folder
from jpeg_folders import SMALL, VARIED
from PIL import Image
from torchvision.datasets.folder import pil_loader
from torchvision.transforms import CenterCrop, Compose, Resize

STEPS = ["--step", "scale --like torchvision --short-side 256", "--step", "crop --like torchvision --size 224x224"]
TRANSFORM = Compose([Resize(256), CenterCrop(224)])
QUALITY = 85


def ours(flags: str, files: Path) -> None:
    subprocess.run([str(BINARY), "chain", *STEPS, *flags.split(), "--quiet", str(files), "-o", str(OUT)], check=True)


def by_torchvision(file: Path) -> None:
    TRANSFORM(pil_loader(str(file))).save(OUT / file.name, quality=QUALITY)


def comparable() -> Path:
    """Leaves out images over twice as tall as wide, whose axes Pillow 12 takes in another order, and thin strips."""
    chosen = Path("comparable")
    chosen.mkdir()
    for file in [*sorted(originals(SMALL).iterdir())[:300], *originals(VARIED).iterdir()]:
        with Image.open(file) as image:
            if image.height < 1.9 * image.width and image.width < 8 * image.height:
                os.link(file, chosen / f"{file.parent.name}-{file.name}")
    return chosen


def differs(file: Path) -> bool:
    expected, found = TRANSFORM(pil_loader(str(file))), Image.open(OUT / f"{file.stem}.ppm")
    return bool((found.size, found.tobytes()) != (expected.size, expected.tobytes()))


def compare_pixels() -> None:
    files = comparable()
    for device in ("gpu", "cpu"):
        OUT.mkdir()
        ours(f"--format ppm --device {device}", files)
        with Pool(CORES) as pool:
            verdicts = pool.map(differs, list(files.iterdir()))
        print(f"--device {device}: {sum(verdicts)} of {len(verdicts)} files differ from torchvision's pixels")
        shutil.rmtree(OUT)


def compare_speed() -> None:
    # Fills the driver's cache of compiled kernels.
    seconds_of(partial(ours, "--device gpu"), folder(SMALL, 10))
    report_library(f"torchvision on {CORES} processes", SMALL, 750 * CORES, by_torchvision)
    for device, count in (("cpu", 2000 * CORES), ("auto", 150_000)):
        report(f"texresample --device {device}", SMALL, count, partial(ours, f"--quality {QUALITY} --device {device}"))


def main() -> None:
    print(f"torchvision {torchvision.__version__}, Pillow {PIL.__version__}")
    with working_folder():
        compare_pixels()
        compare_speed()


if __name__ == "__main__":
    main()
