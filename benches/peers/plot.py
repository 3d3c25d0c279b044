"""Draws the speed-ups that run.py saved: python3 benches/peers/plot.py FOLDER OUTPUT.png"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

TITLES = {
    "gpu": "GPU kernels, against NPP (spline: CuPy)",
    "cpu": "CPU kernels, against OpenCV or fast_image_resize",
    "jobs": "Whole jobs, against the faster of libvips and OpenCV",
}


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    parts = {
        part: [row for row in json.loads((folder / f"{part}.json").read_text()) if row["theirs"]] for part in TITLES
    }
    heights = [len(rows) for rows in parts.values()]
    figure, axes = plt.subplots(3, figsize=(8, 11), sharex=True, height_ratios=heights, layout="constrained")
    for axis, (part, rows) in zip(axes, parts.items(), strict=True):
        gains = [row["theirs"] / row["ours"] for row in rows]
        labels = [f"{row['work']}, {row['image']}" for row in rows]
        colors = ["#2a6fb0" if gain >= 1 else "#c0392b" for gain in gains]
        bars = axis.barh(labels, [gain - 1 for gain in gains], left=1, color=colors)
        axis.bar_label(bars, [f"{gain:.1f}x" for gain in gains], padding=3, fontsize=8)
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set_title(TITLES[part], fontsize=10, loc="left")
        axis.tick_params(labelsize=8)
        axis.set(xscale="log", xlim=(0.7, 400), ylim=(len(rows) - 0.4, -0.6))
    axes[-1].set_xlabel("The peer's time over ours")
    figure.savefig(output, dpi=90)


if __name__ == "__main__":
    main()
