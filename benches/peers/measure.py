"""What the parts of the benchmark share."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPEATS = 11


@dataclass
class Row:
    """One measurement, in milliseconds, beside what it is held against."""

    work: str
    image: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    note: str = ""


def output_of(*command: str | Path | int) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def milliseconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def median_ms(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """After one run to warm up."""
    work()
    return statistics.median(milliseconds_of(work) for _ in range(repeats))


def bench(binary: Path, steps: Sequence[str], *options: str | Path | int) -> list[dict[str, Any]]:
    """The records of `texresample bench`, one for each step."""
    listed = [f"--step={step}" for step in steps]
    lines = output_of(binary, "bench", "--json", "--repeats", REPEATS, *listed, *options).splitlines()
    return [json.loads(line) for line in lines]


def figure(milliseconds: float) -> str:
    return f"{milliseconds:.3g}" if milliseconds < 999 else f"{milliseconds:.0f}"


def print_table(title: str, rows: Sequence[Row]) -> None:
    print(
        f"\n### {title}\n\n| Work | Image | Ours, ms | Peer | Peer, ms | Speed-up | Note |\n|---|---|--:|---|--:|--:|---|"
    )
    for row in rows:
        theirs, gain = (figure(row.theirs), f"{row.theirs / row.ours:.2f}") if row.theirs else ("", "")
        print(
            f"| {row.work} | {row.image} | {figure(row.ours)} | {row.peer} | {theirs} | {gain} | {row.note} |",
            flush=True,
        )
