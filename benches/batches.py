"""Times start-up and batches, beside libvips and ImageMagick on the same files.

    cargo build --release && python3 benches/batches.py [startup] [thumbnails] [many]

Needs vips, vipsthumbnail, mogrify and GNU time. Rivals take turns, and each figure is the least of its runs.
Files go to a temporary folder, which TMPDIR moves.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("TEXRESAMPLE", str(ROOT / "target/release/texresample"))


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def run(command: list[str]) -> Cost:
    """One run, from process start to exit, into an empty `out`."""
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall = time.perf_counter() - start
    if status != 0 or not os.listdir("out"):
        sys.exit(f"{command[0]} failed")
    return Cost(wall, usage.ru_utime + usage.ru_stime)


def race(commands: dict[str, list[str]], rounds: int) -> None:
    """Prints each command's best times, and their ratios to the first command's."""
    runs = [[run(command) for command in commands.values()] for _ in range(rounds)]
    best = [Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs)) for costs in zip(*runs)]
    for name, cost in zip(commands, best):
        wall = f"{cost.wall * 1000:9.1f} ms ({cost.wall / best[0].wall:.1f}x)"
        print(f"  {name:16} {wall}, CPU {cost.cpu * 1000:9.1f} ms ({cost.cpu / best[0].cpu:.1f}x)", flush=True)


def startup() -> None:
    print("Rotate one 512x512 PGM")
    camera = str(ROOT / "testdata/camera.pgm")
    ours = [BINARY, "rotate", "-q", "--angle", "-30", "--expand", camera, "-o", "out/a.pgm"]
    race({"texresample": ours, "vips rotate": ["vips", "rotate", camera, "out/a.pgm", "30"]}, rounds=50)


def thumbnails() -> None:
    print("Shrink 200 PNGs of 1024x768 to 256x192, with Lanczos")
    photograph = str(ROOT / "testdata/coffee.png")
    subprocess.run(
        ["vips", "thumbnail", photograph, "0.png[strip]", "1024", "--height=768", "--size=force"], check=True
    )
    names = [shutil.copy("0.png", f"{index}.png") for index in range(1, 201)]
    commands = {
        "texresample": [BINARY, "scale", "-q", "--factor", "0.25", "--filter", "lanczos3", "-o", "out", *names],
        "vipsthumbnail": ["vipsthumbnail", "--size", "256x192", "-o", f"{Path.cwd()}/out/%s.png", *names],
        "mogrify": ["mogrify", "-path", "out", "-filter", "Lanczos", "-resize", "25%", *names],
    }
    race(commands, rounds=2)


def many() -> None:
    print("Halve folders of 32x32 PGMs")
    commands = {}
    for count in (10_000, 100_000):
        for index in range(count):
            path = Path(f"{count}/{index // 1000}/{index}.pgm")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"P5 32 32 255\n" + index.to_bytes(4, "little") * 256)
        # A child's own peak would include this interpreter's, so GNU time reads it.
        peak = ["time", "--format=%M", f"--output={count}.kib"]
        commands[str(count)] = [*peak, BINARY, "scale", "-q", "--factor", "0.5", "-r", str(count), "-o", "out"]
    race(commands, rounds=3)
    for name in commands:
        print(f"  {name:16} {int(Path(f'{name}.kib').read_text()) / 1024:9.1f} MiB at the peak")


def main() -> None:
    benchmarks: dict[str, Callable[[], None]] = {"startup": startup, "thumbnails": thumbnails, "many": many}
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            benchmarks[name]()


if __name__ == "__main__":
    main()
