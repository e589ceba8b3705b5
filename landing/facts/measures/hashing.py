"""A 64-bit hash of each value of an array, for estimating how many differ. It depends on the value alone."""

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_LONG_BYTES = 256


def hashes(values: pa.Array) -> Hashes:
    """Of text or of any fixed-width type but bool, with no NULLs. Only the high bits are well mixed."""
    mixed = _of_text(values) if pa.types.is_string(values.type) else _of_fixed_width(values)
    mixed *= _ODD
    return mixed


def offsets(text: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def _stir(words: Hashes) -> Hashes:
    stirred = words * _ODD
    stirred ^= stirred >> _HALF
    return stirred


def _of_fixed_width(values: pa.Array) -> Hashes:
    width = values.type.byte_width
    count = max(width // 8, 1)
    words = np.frombuffer(values.buffers()[1], f"u{min(width, 8)}", len(values) * count, values.offset * width)
    mixed = _stir(words[::count].astype(np.uint64, copy=False))
    for nth in range(1, count):
        mixed = _stir(mixed ^ words[nth::count])
    return mixed


def _of_text(values: pa.Array) -> Hashes:
    edges = offsets(values).astype(np.intp)
    starts, lengths = edges[:-1] - edges[0], np.diff(edges)
    data = np.concatenate([np.frombuffer(values.buffers()[2], np.uint8)[edges[0] : edges[-1]], np.zeros(8, np.uint8)])
    word_at = np.ndarray(len(data) - 7, "V8", data, strides=(1,))
    first = word_at[starts].view("<u8")
    if lengths.min() < 8:
        first &= _FIRST_BYTES[np.minimum(lengths, 8)]
    mixed = _stir(first) + lengths.astype(np.uint64)
    if lengths.max() > 8:
        _stir_in_the_rest(mixed, word_at, starts, lengths)
    for row in np.flatnonzero(lengths > _LONG_BYTES).tolist():  # One call a row now beats one pass a word.
        mixed[row] = xxhash.xxh3_64_intdigest(data[starts[row] : starts[row] + lengths[row]].data)
    return mixed


def _stir_in_the_rest(
    mixed: Hashes, word_at: NDArray[np.void], starts: NDArray[np.intp], lengths: NDArray[np.intp]
) -> None:
    """Words are taken backwards from each value's end, so the last may overlap the first and none needs a mask."""
    ends, shortest = starts + lengths, int(lengths.min())
    rows = np.arange(len(starts))
    for back in range(8, min(int(lengths.max()), _LONG_BYTES), 8):
        if back < shortest:
            mixed[:] = _stir(mixed ^ word_at[ends - back].view("<u8"))
        else:
            rows = rows[lengths[rows] > back]
            mixed[rows] = _stir(mixed[rows] ^ word_at[ends[rows] - back].view("<u8"))
