"""Card operations in bulk, made a column at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from faker import Faker

Form = Literal["plain", "european", "bad rows", "jsonl"]

COLUMNS = {
    "op_id": "string",
    "card_id": "string",
    "customer_id": "string",
    "mcc": "int",
    "amount": "decimal(12,2)",
    "currency": "string",
    "txn_ts": "timestamp",
    "approved": "bool",
    "settled_on": "date",
    "channel": "string",
    "merchant": "string",
}
CURRENCIES = ("EUR", "GBP", "USD", "CHF")
CHANNELS = ("contactless", "chip", "online", "atm")
BAD_EVERY = 1000
_PIECE_ROWS = 500_000
_MARCH = 1_772_323_200
_SCRAMBLE = 3_367_900_313


def _merchants() -> pa.Array:
    """A third have a comma and a semicolon, and so are quoted in either dialect."""
    fake = Faker("de_DE")
    fake.seed_instance(1)
    names = (f"{fake.last_name()} {fake.word()}{',; ' if n % 3 == 0 else ' '}{fake.city()}" for n in range(20_000))
    return pa.array([name.encode("cp1252", "ignore").decode("cp1252") for name in names])


def _join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _padded(numbers: np.ndarray, width: int) -> pa.Array:
    return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "0")


def _cells(start: int, rows: int, form: Form, merchants: pa.Array) -> list[pa.Array]:
    chance, numbers = np.random.default_rng(start), np.arange(start, start + rows)
    cents, cards = chance.lognormal(7.5, 1.3, rows).astype(np.int64), chance.integers(0, 900_000, rows)
    seconds = _MARCH + chance.integers(0, 31 * 86_400, rows)
    days = pa.array((seconds // 86_400 + 1).astype(np.int32), pa.date32(), mask=chance.random(rows) < 0.1).cast(
        pa.string()
    )
    if form == "european":
        days = pc.replace_substring_regex(days, r"(\d+)-(\d+)-(\d+)", r"\3.\2.\1")
    amounts = _join(_padded(cents // 100, 1), "," if form == "european" else ".", _padded(cents % 100, 2))
    if form == "bad rows":  # Every other one has a cell too many; the rest have a cell that is no number.
        broken = pc.if_else(numbers // BAD_EVERY % 2 == 0, _join(amounts, ",x"), "n/a")
        amounts = pc.if_else(numbers % BAD_EVERY == BAD_EVERY // 2, broken, amounts)
    times = pc.utf8_replace_slice(pa.array(seconds, pa.timestamp("s")).cast(pa.string()), 10, 11, "T")
    return [
        _join("OP", _padded(numbers * _SCRAMBLE % 10**12, 12)),
        _join("K", _padded(cards, 8)),
        _join("C", _padded(cards * 2 // 3, 7)),
        _padded(chance.integers(100, 400, rows) * 17, 1),
        amounts,
        pa.array(CURRENCIES).take(chance.choice(4, rows, p=[0.7, 0.15, 0.1, 0.05])),
        _join(times, "Z"),
        pa.array(chance.random(rows) < 0.97).cast(pa.string()),
        days,
        pa.array(CHANNELS).take(chance.integers(0, 4, rows)),
        merchants.take(chance.integers(0, len(merchants), rows)),
    ]


def _csv_lines(cells: list[pa.Array], delimiter: str) -> pa.Array:
    *others, merchant = (pc.fill_null(column, "") for column in cells)
    quoted = pc.if_else(pc.match_substring(merchant, delimiter), _join('"', merchant, '"'), merchant)
    return _join(pc.binary_join_element_wise(*others, quoted, delimiter), "\n")


def _json_lines(cells: list[pa.Array]) -> pa.Array:
    pairs = []
    for (name, kind), column in zip(COLUMNS.items(), cells, strict=True):
        value = _join('"', column, '"') if kind in ("string", "timestamp", "date") else column
        pairs.append(_join(f'"{name}":', pc.fill_null(value, "null")))
    return _join("{", pc.binary_join_element_wise(*pairs, ","), "}\n")


def _lines(rows: int, form: Form) -> Iterator[pa.Array]:
    merchants = _merchants()
    for start in range(0, rows, _PIECE_ROWS):
        cells = _cells(start, min(_PIECE_ROWS, rows - start), form, merchants)
        yield _json_lines(cells) if form == "jsonl" else _csv_lines(cells, ";" if form == "european" else ",")


def write(folder: Path, form: Form, rows: int, files: int = 1) -> None:
    """So many files, each of so many rows."""
    folder.mkdir(parents=True)
    header = b"" if form == "jsonl" else (";" if form == "european" else ",").join(COLUMNS).encode() + b"\n"
    done = 0
    for lines in _lines(rows * files, form):
        while len(lines):
            piece, lines = lines[: rows - done % rows], lines[rows - done % rows :]
            data = pc.binary_join(pa.ListArray.from_arrays([0, len(piece)], piece), "")[0].as_buffer().to_pybytes()
            with (folder / f"{done // rows:06}.{'jsonl' if form == 'jsonl' else 'csv'}").open("ab") as file:
                file.write(
                    header * (done % rows == 0) + (data.decode().encode("cp1252") if form == "european" else data)
                )
            done += len(piece)
