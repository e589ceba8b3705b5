"""Insurance claims in 60 columns: mostly short codes and small numbers, of which many are empty."""

from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_KINDS = ("string", "int", "string", "int", "string", "decimal(6,2)", "string", "int", "string", "int")
COLUMNS = {
    "claim_id": "string",
    "opened_on": "date",
    "closed_on": "date",
    "is_open": "bool",
    **{f"field_{n:02}": _KINDS[n % len(_KINDS)] for n in range(56)},
}
_DISTINCT = (2, 5, 12, 40, 150, 900, 6000)
_SHARES_EMPTY = (0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.4)
_PIECE_ROWS = 200_000
_NEW_YEAR = 20_454


def _choices(number: int, kind: str) -> pa.Array:
    """Return the values that one field can have."""
    count, chance = _DISTINCT[number % len(_DISTINCT)], np.random.default_rng(number)
    if kind == "string":
        return pa.array(["".join(chance.choice([*ascii_uppercase], chance.integers(2, 9))) for _ in range(count)])
    return pa.array([str(n) if kind == "int" else f"{n / 4:.2f}" for n in range(count)])


def _piece(start: int, rows: int, choices: list[pa.Array]) -> pa.Table:
    chance = np.random.default_rng(start)
    opened, is_open = _NEW_YEAR + chance.integers(0, 365, rows, np.int32), chance.random(rows) < 0.4
    columns = [
        pc.binary_join_element_wise("CL", pa.array(np.arange(start, start + rows) + 10**8).cast(pa.string()), ""),
        pa.array(opened, pa.date32()),
        pa.array(opened + chance.integers(0, 90, rows, np.int32), pa.date32(), mask=is_open),
        pa.array(is_open),
    ]
    for number, values in enumerate(choices):
        skewed = (chance.random(rows) ** 2 * len(values)).astype(np.int32)
        is_empty = chance.random(rows) < _SHARES_EMPTY[number % len(_SHARES_EMPTY)]
        columns.append(values.take(pa.array(skewed, mask=is_empty)))
    return pa.table(columns, names=[*COLUMNS])


def write(folder: Path, rows: int) -> None:
    folder.mkdir(parents=True)
    choices = [_choices(number, kind) for number, kind in enumerate([*COLUMNS.values()][4:])]
    with (folder / "claims.csv").open("wb") as file:
        file.write(",".join(COLUMNS).encode() + b"\n")
        for start in range(0, rows, _PIECE_ROWS):
            piece = _piece(start, min(_PIECE_ROWS, rows - start), choices)
            csv.write_csv(piece, file, csv.WriteOptions(include_header=False, quoting_style="none"))
