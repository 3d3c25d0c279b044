"""The GPU's costly options on 8192 x 8192 noise, each beside what it is held against. It needs nvcc and NPP.

cargo build --release && python3 benches/peers/cliffs_gpu.py [BINARY]
"""

import sys
import tempfile
from pathlib import Path

from kernels_gpu import SIDE, WORK, time_npp, write_noise
from measure import bench, figure, output_of

STEPS = {
    **WORK,
    "shrink 0.3, Lanczos": "scale --factor 0.3 --filter lanczos3",
    "Gaussian 1": "gaussian --sigma 1",
    "Gaussian 5": "gaussian --sigma 5",
    "warp, perspective": "warp --inverse --no-antialias --matrix 0.9,-0.12,500,0.03,0.75,300,4e-6,-2.5e-5,1",
}
AVERAGES = [name for name in WORK if name.startswith("moving average")]


def time_steps(binary: Path, names: list[str], options: str, *image: str | Path | int) -> dict[str, dict[str, float]]:
    records = bench(binary, [f"{STEPS[name]} {options}" for name in names], "--device", "gpu", *image)
    return {name: record["ms"] for name, record in zip(names, records, strict=True)}


def noise(channels: int, depth: str = "8", side: int = SIDE) -> list[str | int]:
    return ["--size", f"{side}x{side}", "--channels", channels, "--depth", depth]


def show(work: str, image: str, ours: float, peer: str, theirs: float, limit: float) -> None:
    verdict = "" if ours <= limit * theirs else ", missed"
    cells = [work, image, figure(ours), peer, figure(theirs), f"{ours / theirs:.2f}", f"{limit:g}{verdict}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def show_linear_light(binary: Path) -> None:
    for side in (SIDE, SIDE // 2):
        names = [name for name in STEPS if name.startswith("enlarge") == (side < SIDE)]
        plain, linear = (time_steps(binary, names, flag, *noise(3, side=side)) for flag in ("", "--linear-light"))
        for name in names:
            show(name, "RGB, linear light", linear[name]["kernels"], "plain", plain[name]["kernels"], 3)


def show_bytes(binary: Path, scratch: Path, image: str, channels: int) -> None:
    large, small = (write_noise(scratch / f"{side}.pam", side, channels) for side in (SIDE, SIDE // 2))
    names = ["rotate, linear", "rotate, cubic", "rotate, spline", "Sobel, shared"]
    linear, cubic, spline, sobel = time_steps(binary, names, "--alpha independent", large).values()
    if channels == 4:
        weighted = time_steps(binary, names[:1], "", large)[names[0]]
        show(names[0], "RGBA, weighted", weighted["kernels"], "independent", linear["kernels"], 2)
    show(names[1], image, cubic["kernels"], "NPP", time_npp(scratch, "kernels", channels, large, small)[names[1]], 0.5)
    show(names[2], image, spline["kernels"], "cubic", cubic["kernels"], 2.5)
    show(names[3], image, sobel["kernels"], "a copy", sobel["copy"], 2.5)


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/texresample").resolve()
    print(output_of(binary, "devices"))
    print("| Work | Image | Ours, ms | Against | Its ms | Ratio | At most |\n|---|---|--:|---|--:|--:|---|")
    show_linear_light(binary)
    with tempfile.TemporaryDirectory() as scratch:
        for image, channels in (("grey", 1), ("RGBA", 4)):
            show_bytes(binary, Path(scratch), image, channels)
    for name, times in time_steps(binary, AVERAGES, "", *noise(1, "f32")).items():
        show(name, "grey f32", times["kernels"], "a copy", times["copy"], 4)


if __name__ == "__main__":
    main()
