"""The workload that drafts a manifest for a file of 200 columns, and for one of as many rows and 2,000 columns."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.bench import Bench
from benchmarks.timing import LANDING, Contender, race

Fill = Callable[[np.random.Generator, int], pa.Array]

_WIDTHS = (200, 2000)
_FEWER_ROWS = 1000
"""Than `--rows`, which by default gives 4,000."""


def _numbers(chance: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(chance.integers(0, 100_000, rows))


def _text(chance: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(chance.integers(ord("a"), ord("z"), (rows, 6), np.uint8).view("S6").ravel()).cast(pa.string())


def _dates(chance: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(chance.integers(19_000, 20_000, rows, np.int32), pa.date32())


def _mostly_empty(chance: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(chance.integers(0, 100, rows), mask=chance.random(rows) > 0.05)


_KINDS: dict[str, Sequence[Fill]] = {
    "numbers": [_numbers],
    "numbers, text, dates and gaps": [_numbers, _text, _dates, _mostly_empty],
}


def _write(folder: Path, fills: Sequence[Fill], width: int, rows: int) -> None:
    folder.mkdir(parents=True)
    chance = np.random.default_rng(1)
    columns = {f"field_{number}": fill(chance, rows) for number, fill in enumerate(islice(cycle(fills), width))}
    csv.write_csv(pa.table(columns), folder / "wide.csv", csv.WriteOptions(quoting_style="none"))


def profile(bench: Bench) -> None:
    rows = max(bench.rows // _FEWER_ROWS, 2)
    for number, (kind, fills) in enumerate(_KINDS.items()):
        contenders = {}
        for width in _WIDTHS:
            inbox = bench.made(f"profile-{number}-{width}-{rows}", partial(_write, fills=fills, width=width, rows=rows))
            # It exits 0 only if the draft accepts the file.
            contenders[f"{width:,} columns"] = Contender(
                [LANDING, "profile", str(inbox / "ops"), "--source=ops", "--json"]
            )
        race(f"Profiling {rows:,} rows of {kind}", contenders, bench.rounds)
