"""The same records as JSON Lines or as an array, and a plain reader to compare the real ones with."""

import io
import json

import pytest

from landing.readers import OpenFile, Unacceptable, read
from landing.readers.base import BLOCK_BYTES
from tests.manifests import col, manifest
from tests.readers.reading import Result


def file_of(records, type):
    return "".join(f"{record}\n" for record in records) if type == "jsonl" else f"[{', '.join(records)}]"


def open_json(data, columns="ab", type="jsonl", *, name="a", block_bytes=BLOCK_BYTES, format=(), **keys):
    data = data.encode() if isinstance(data, str) else data
    columns = [col(column) if isinstance(column, str) else column for column in columns]
    source = manifest(columns, format={"type": type, **dict(format)}, **keys)
    return OpenFile(io.BytesIO(data), name, len(data), source, block_bytes)


def read_json(data, columns="ab", type="jsonl", **keys):
    """Also asserts that every line is accounted for."""
    file = open_json(data, columns, type, **keys)
    result, lines = Result(file.layout), 0
    for block in [parse() for parse in list(read(file))]:
        for array in (*block.cells.values(), *block.extras.values()):
            array.validate(full=True)
        result.rows += zip(*(block.cells[column.name].to_pylist() for column in file.manifest.columns), strict=True)
        result.lines += block.lines.tolist()
        result.texts += block.texts(range(len(block.lines)))
        kept = {name: array.to_pylist() for name, array in block.extras.items()}
        for row in range(len(block.lines)):
            result.extras.append({name: cells[row] for name, cells in kept.items() if cells[row] is not None})
        result.broken += block.broken
        lines += block.record_lines + block.blank_lines
    assert file.layout.lines == (lines if type == "jsonl" else None)
    assert len(result.rows) == len(result.lines)
    return result


def refusal(fact, data, columns="ab", type="jsonl", **keys):
    """The message with which this fact fails."""
    with pytest.raises(Unacceptable) as caught:
        read_json(data, columns, type, **keys)
    assert caught.value.fact == fact, caught.value
    return str(caught.value)


def _refuse(constant):
    raise ValueError(constant)


_DECODER = json.JSONDecoder(parse_constant=_refuse, parse_int=str, parse_float=str, object_pairs_hook=list)


def plain_value(text):
    """Python's own reading, made strict. Raises ValueError."""
    value = _DECODER.decode(text)
    json.dumps(value, ensure_ascii=False).encode()  # A lone surrogate fails here.
    return value


def plain_cells(text):
    """A record's cells by key, without the nulls, one character at a time. None if it is a bad row."""
    try:
        plain_value(text)
    except ValueError:
        return None
    rest, cells = text.strip(), {}
    if not rest.startswith("{"):
        return None
    while (rest := rest[1:].lstrip()).startswith('"'):
        key, end = _DECODER.raw_decode(rest)
        rest = rest[end:].lstrip()[1:].lstrip()
        value, end = _DECODER.raw_decode(rest)
        if key in cells:
            return None
        cells[key] = value if value is None or rest.startswith('"') else rest[:end]
        rest = rest[end:].lstrip()
    return {key: cell for key, cell in cells.items() if cell is not None}
