"""Times texresample beside its peers, on the same data in the same run, and prints Markdown tables.

    cargo build --release && python3 benches/peers/run.py PHOTO gpu cpu jobs cliffs warps-gpu warps-cpu

gpu needs nvcc, NPP and CuPy; cpu needs OpenCV, and builds benches/fir; jobs needs OpenCV, pyvips,
the vips command and GNU time. warps-gpu and warps-cpu time warps and Gaussians on noise, and need
NPP and OpenCV; cliffs has no peer. Each part imports its own peers, so the others may be missing.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measure import Row, output_of, print_table

ROOT = Path(__file__).resolve().parents[2]


def build_fir() -> Path:
    output_of("cargo", "build", "--release", "--manifest-path", ROOT / "benches/fir/Cargo.toml")
    return ROOT / "benches/fir/target/release/fir-peer"


def measure(part: str, options: argparse.Namespace, scratch: Path) -> list[Row]:
    if part == "gpu":
        import kernels_gpu

        return kernels_gpu.measure(options.binary, scratch)
    if part == "cpu":
        import kernels_cpu

        return kernels_cpu.measure(options.binary, options.photo, options.fir or build_fir(), options.threads, scratch)
    if part == "cliffs":
        import cliffs

        return cliffs.measure(options.binary, scratch)
    if part.startswith("warps"):
        import warps

        if part == "warps-gpu":
            return warps.measure_gpu(options.binary, scratch)
        return warps.measure_cpu(options.binary, options.threads, scratch)
    import whole_jobs

    return whole_jobs.measure(options.binary, options.photo, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path, help="a large colour photograph")
    parser.add_argument("parts", nargs="+", choices=["gpu", "cpu", "jobs", "cliffs", "warps-gpu", "warps-cpu"])
    parser.add_argument("--binary", type=lambda text: Path(text).resolve(), default=ROOT / "target/release/texresample")
    parser.add_argument("--fir", type=Path, help="benches/fir, already built")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for the CPU kernels")
    options = parser.parse_args()
    print(output_of(options.binary, "devices"), end="")
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            rows = measure(part, options, Path(scratch))
        print_table(part, rows)


if __name__ == "__main__":
    main()
