"""Plants faults, runs one `compare` over them all, and scores the causes that it names.

Usage: planted.py TEXRESAMPLE tuning|held-out [FAULTS_OF_EACH_KIND]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pictures
from faults import FAULTS, Fault, Planted, nameless, pick
from numpy.random import Generator
from pictures import Array, Picture

SETS = {"tuning": (pictures.tuning, 1), "held-out": (pictures.held_out, 3)}


class Case(NamedTuple):
    # A cause, "nameless" or "unrelated".
    kind: str
    picture: Picture
    sides: list[Array]
    figures: dict[str, float]


def crop(rng: Generator, values: Array, height: int, width: int) -> Array:
    top, left = (rng.integers(max(side - wanted, 0) + 1) for side, wanted in zip(values.shape, (height, width)))
    return np.ascontiguousarray(values[top : top + height, left : left + width], np.float32)


def stored(rng: Generator, picture: Picture, planted: Planted) -> list[Array]:
    sides = [planted.expected, planted.faulty]
    if planted.types:
        return [side.astype(kind) for side, kind in zip(sides, planted.types)]
    if picture.kind == "data":
        return [side.astype("f4") for side in sides]
    kinds = pick(rng, ("u1", "u1"), ("u1", "u1"), ("u2", "u2"), ("f4", "f4"), ("u1", "f4"))
    return [
        (side if kind == "f4" else np.round(side.clip(0, 1) * np.iinfo(kind).max)).astype(kind)
        for side, kind in zip(sides, kinds)
    ]


def cases(name: str, count: int) -> Iterator[Case]:
    make_pictures, seed = SETS[name]
    rng = np.random.default_rng(seed)
    sources = make_pictures(rng)

    def unrelated(rng: Generator, image: Array) -> Planted | None:
        other = pick(rng, *sources)
        values = crop(rng, other.values, *image.shape[:2])
        return Planted(image, values) if other is not picture and values.shape == image.shape else None

    kinds: dict[str, Fault] = {**FAULTS, "nameless": nameless, "unrelated": unrelated}
    for kind, fault in kinds.items():
        made = 0
        while made < (count if kind in FAULTS else 2 * count):
            picture = pick(rng, *sources)
            height, width = pick(rng, (256, 256), rng.integers(120, 400, 2), rng.integers(120, 400, 2))
            image = crop(rng, picture.values, height, width)
            planted = fault(rng, image) if np.ptp(image) > 0 else None
            if planted is None:
                continue
            sides, figures = stored(rng, picture, planted), planted.figures
            if np.array_equal(sides[0], sides[1]) and sides[0].dtype == sides[1].dtype:
                continue
            if rng.random() < 0.5:
                undone = {"angle": np.negative, "stride": np.positive, "gain": np.reciprocal, "zoom": np.reciprocal}
                sides, figures = sides[::-1], {key: undone[key](float(value)) for key, value in figures.items()}
            made += 1
            yield Case(kind, picture, sides, figures)


def has_figures(found: dict[str, Any], figures: dict[str, float]) -> bool:
    checks: dict[str, Callable[[float], bool]] = {
        "angle": lambda angle: abs((found["angle"] - angle + 180) % 360 - 180) < 0.25,
        "stride": lambda stride: found["stride"]["samples"] == stride,
        "gain": lambda gain: abs(found["gain"] / gain - 1) < 0.03,
        "zoom": lambda factor: abs(found["zoom"]["x"] / factor - 1) < 0.01,
    }
    return all(checks[key](value) for key, value in figures.items())


def score(binary: str, name: str, count: int) -> Counter[tuple[str, str]]:
    """How many cases of each kind got the right cause and figure, a wrong one, or none."""
    planted = list(cases(name, count))
    with tempfile.TemporaryDirectory() as folder:
        roots = [Path(folder, side) for side in "ab"]
        for side, root in enumerate(roots):
            root.mkdir()
            for index, case in enumerate(planted):
                np.save(root / f"{index:04}.npy", np.ascontiguousarray(case.sides[side]))
        done = subprocess.run([binary, "compare", *roots, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    outcomes: Counter[tuple[str, str]] = Counter()
    for index, (case, line) in enumerate(zip(planted, done.stdout.splitlines(), strict=True)):
        found = json.loads(line)["verify"]
        is_right = found["likely_cause"] == case.kind and has_figures(found, case.figures)
        outcome = "right" if is_right else "wrong" if found["likely_cause"] else "none"
        outcomes[case.kind, outcome] += 1
        if outcome != ("right" if case.kind in FAULTS else "none"):
            types = [side.dtype.name for side in case.sides]
            print(index, outcome, case.kind, case.figures, case.picture.name, *types, found["cause_detail"])
    return outcomes


def main(binary: str, name: str, count: str = "40") -> None:
    outcomes = score(binary, name, int(count))
    for kind in [*FAULTS, "nameless", "unrelated"]:
        print(f"{kind:14}", *(f"{outcomes[kind, outcome]:3} {outcome}" for outcome in ("right", "wrong", "none")))
    total = len(FAULTS) * int(count)
    right, wrong = (sum(outcomes[kind, outcome] for kind in FAULTS) for outcome in ("right", "wrong"))
    print(f"{total} faults: {right / total:.1%} named rightly, {wrong / total:.1%} wrongly")
    assert right >= 0.9 * total and wrong <= 0.02 * total and outcomes["unrelated", "wrong"] == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
