"""Whole jobs in one pass: a gallery beside vipsthumbnail, a resident worker, and a TIFF of 1,000 pages.

    cargo build --release && python3 benches/gallery.py PHOTO.jpg [gallery] [worker] [pages]

PHOTO is a camera's JPEG. Needs Linux, vipsthumbnail and GNU time. Rivals take turns, and each time is the least of its
runs. Files go to a temporary folder, which TMPDIR moves; it needs 1 GB. TEXRESAMPLE_DEVICE picks our device.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from batches import BINARY, ROOT, race

PHOTO = str(Path(sys.argv[1]).resolve())
CAMERA = str(ROOT / "testdata/camera.pgm")
WIDTHS = (320, 640, 1280)
PHOTOS = 12
LINES = 100_000


def scaled(widths: tuple[int, ...], *arguments: str, kernel: str = "lanczos3") -> list[str]:
    sizes = ["--width", ",".join(map(str, widths)), "--filter", kernel, "--quality", "80"]
    return [BINARY, "scale", "-q", *sizes, "-o", "out/{stem}-{width}.jpg", *arguments]


def by_vips(processes: int, names: list[str]) -> list[str]:
    """It makes one size in a run. With several processes, each has one thread and a share of the photographs."""
    threads = "--vips-concurrency=1" if processes > 1 else ""
    share = -(-len(names) // processes)
    runs = (
        f"echo {' '.join(names)} | xargs -P {processes} -n {share} "
        f"vipsthumbnail {threads} --size {width}x -o '{Path.cwd()}/out/%s-{width}.jpg[Q=80]'"
        for width in WIDTHS
    )
    return ["sh", "-ec", "; ".join(runs)]


def gallery() -> None:
    for kernel in ("cubic", "lanczos3"):
        print(f"One JPEG, {kernel}")
        largest, three = (scaled(widths, PHOTO, kernel=kernel) for widths in (WIDTHS[-1:], WIDTHS))
        race({"largest width": largest, "three widths": three}, rounds=7)
    print(f"{PHOTOS} JPEGs at three widths, lanczos3. vipsthumbnail decodes at a fraction, as --fast-decode does")
    names = [shutil.copy(PHOTO, f"{index}.jpg") for index in range(PHOTOS)]
    commands = {
        "texresample": scaled(WIDTHS, *names),
        "--fast-decode": scaled(WIDTHS, "--fast-decode", *names),
        "vipsthumbnail": by_vips(1, names),
        "one on each core": by_vips(len(os.sched_getaffinity(0)), names),
    }
    race(commands, rounds=2)


def line(source: str, output: str, angle: float) -> str:
    return json.dumps({"input": source, "output": output, "steps": [f"rotate --angle {angle}"]}) + "\n"


def median_ms(work: Callable[[int], object], runs: int) -> float:
    def seconds(index: int) -> float:
        started = time.perf_counter()
        work(index)
        return time.perf_counter() - started

    return 1000 * statistics.median(map(seconds, range(runs)))


def worker() -> None:
    command = [BINARY, "chain", "--manifest", "-", "-q"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        assert process.stdin and process.stdout
        requests, answers = process.stdin, process.stdout

        def ask(index: int) -> None:
            requests.write(line(CAMERA, "turned.pgm", 1 + index / 100))
            assert json.loads(answers.readline())["status"] == "ok"

        def start(index: int) -> None:
            arguments = ["rotate", "-q", f"--angle={1 + index / 100}", CAMERA, "-o", "turned.pgm"]
            assert os.waitpid(os.posix_spawn(BINARY, [BINARY, *arguments], os.environ), 0)[1] == 0

        resident, fresh = median_ms(ask, 300), median_ms(start, 21)
        print("Rotate one 512x512 PGM, by another angle each time")
        print(f"  worker {resident:.2f} ms, new process {fresh:.2f} ms ({fresh / resident:.1f}x)")

        print(f"{LINES} lines for 32x32 PGMs, each with its own angle")
        Path("tiny.pgm").write_bytes(b"P5 32 32 255\n" + bytes(range(256)) * 4)
        lines = (line("tiny.pgm", f"out/{index % 2000}.pgm", index / 1000) for index in range(LINES))
        threading.Thread(target=requests.writelines, args=[lines]).start()
        started = time.perf_counter()
        for count in range(1, LINES + 1):
            assert json.loads(answers.readline())["status"] == "ok"
            if count in (LINES // 100, LINES // 10, LINES // 2, LINES):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
                print(f"  after {count:6}: {peak:5.1f} MiB at the peak, {time.perf_counter() - started:5.1f} s")


def pages() -> None:
    print("Rotate every page of a TIFF. A page is 512x512, 0.25 MiB")
    for count in (1, 10, 1000):
        Path("book.pgm").write_bytes(Path(CAMERA).read_bytes() * count)
        rotate = [BINARY, "rotate", "-q", "--pages", "all"]
        subprocess.run([*rotate, "--angle=0", "book.pgm", "-o", "book.tif"], check=True)
        report = f"--format=  {count:4} pages: %M KiB at the peak, %e s"
        subprocess.run(["time", report, *rotate, "book.tif", "-o", "turned.tif"], check=True)


def main() -> None:
    benchmarks: dict[str, Callable[[], None]] = {"gallery": gallery, "worker": worker, "pages": pages}
    for name in sys.argv[2:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            benchmarks[name]()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
