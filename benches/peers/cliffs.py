"""Work that could cost far more than its neighbours on the CPU: wide windows, and a row scaled into a column."""

from functools import partial
from pathlib import Path

from measure import Row, bench, median_ms, output_of

RADII = (5, 100, 1500, 5000)
# Each with its channels, depth, edge and further radii. Under a mirror, the walk is longest just short of 5 widths.
IMAGES = (
    ("grey", 1, "8", "clamp", ()),
    ("RGB", 3, "8", "clamp", ()),
    ("RGBA", 4, "8", "clamp", ()),
    ("grey u16", 1, "16", "clamp", ()),
    ("grey f32", 1, "f32", "clamp", ()),
    ("grey f32", 1, "f32", "mirror", (19999,)),
)
LINE = 100_000


def measure(binary: Path, scratch: Path) -> list[Row]:
    rows = []
    for name, channels, depth, edge, further in IMAGES:
        steps = [f"moving-average --radius {radius} --edge {edge}" for radius in (*RADII, *further)]
        options = f"--size 4000x4000 --channels {channels} --depth {depth} --device cpu".split()
        first, *others = (record["ms"]["kernels"] for record in bench(binary, steps, *options))
        rows.append(Row(steps[0], name, first))
        for step, time in zip(steps[1:], others, strict=True):
            rows.append(Row(step, name, time, note=f"{time / first:.2f}x radius {RADII[0]}"))
    line = scratch / "line.pgm"
    line.write_bytes(f"P5 {LINE} 1 255\n".encode() + bytes(x * x % 251 for x in range(LINE)))
    for kernel in ("area", "cubic", "lanczos3"):
        step = f"scale --size 1x{LINE} --filter {kernel}"
        job = partial(output_of, binary, *step.split(), line, "-o", scratch / "column.pgm", "--device", "cpu", "-q")
        rows.append(Row(step, f"{LINE}x1", median_ms(job), note="file to file"))
    return rows
