"""Hashes each value of an array to 64 bits, for estimating how many differ. A hash depends on the value alone.

A value's 8-byte words are multiplied by fixed odd numbers and added up. Words of zeros add nothing, so it does not
matter how far a block pads its text.
"""

from functools import cache

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_LONG_BYTES = 128
_STEP_BYTES = 2**17
"""How much text is hashed at once. Larger scratch arrays leave the cache, and are mapped afresh each time."""
_HALF = np.uint64(32)
_FACTORS = np.array([xxhash.xxh3_64_intdigest(bytes([n])) | 1 for n in range(_LONG_BYTES // 8 + 1)], np.uint64)


def hashes(values: pa.Array) -> Hashes:
    """Hash an array of text, or of any fixed-width type but bool. It may have no NULLs."""
    found = _of_text(values) if pa.types.is_string(values.type) else _of_fixed_width(values)
    found ^= found >> _HALF
    found *= _FACTORS[-1]
    return found


def offsets(text: pa.Array) -> NDArray[np.int32]:
    """Return a view of a string array's offsets: where each value starts, and then where the last ends."""
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def first_words(text: pa.Array) -> Hashes:
    """Return each value's first 8 bytes as a number. Of two texts, the lower never has the higher number."""
    edges = offsets(text)
    return _padded(np.frombuffer(text.buffers()[2], np.uint8), edges, np.diff(edges), 8).ravel().byteswap(inplace=True)


def _of_fixed_width(values: pa.Array) -> Hashes:
    width = values.type.byte_width
    count = max(width // 8, 1)
    words = np.frombuffer(values.buffers()[1], f"u{min(width, 8)}", len(values) * count, values.offset * width)
    return np.einsum("ij,j", words.reshape(-1, count), _FACTORS[:count])  # type: ignore[no-any-return]


def _of_text(values: pa.Array) -> Hashes:
    edges, data = offsets(values), np.frombuffer(values.buffers()[2], np.uint8)
    lengths = np.diff(edges)
    width = min(max(-(-int(lengths.max()) // 8) * 8, 8), _LONG_BYTES)
    found, step = lengths.astype(np.uint64), _STEP_BYTES // width
    for first in range(0, len(values), step):
        words = _padded(data, edges[first : first + step + 1], lengths[first : first + step], width)
        words ^= words >> _HALF  # Else a difference in a word's last byte would reach only 8 bits of the sum.
        found[first : first + step] += np.einsum("ij,j", words, _FACTORS[: width // 8])
    if width == _LONG_BYTES:
        long = np.flatnonzero(lengths > _LONG_BYTES)
        spans, view = zip(edges[long].tolist(), edges[long + 1].tolist(), strict=True), data.data
        found[long] = np.array([xxhash.xxh3_64_intdigest(view[start:end]) for start, end in spans], np.uint64)
    return found


def _padded(data: NDArray[np.uint8], edges: NDArray[np.int32], lengths: NDArray[np.int32], width: int) -> Hashes:
    """Return a row of 8-byte words for each value: its first `width` bytes, padded with zeros."""
    if edges[-1] + np.int64(width) > len(data):
        data, edges = np.concatenate([data[edges[0] : edges[-1]], np.zeros(width, np.uint8)]), edges - edges[0]
    from_each_byte = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    if (length := int(lengths[0])) and edges[-1] - edges[0] == length * len(lengths) and lengths.min() == length:
        words = from_each_byte[edges[0] : edges[-1] : length].copy().view("<u8")  # Quicker, for equal lengths.
    else:
        words = from_each_byte[edges[:-1].astype(np.intp)].view("<u8")
    words &= _masks(width).take(lengths, mode="clip").view("<u8")
    return words.reshape(-1, width // 8)


@cache
def _masks(width: int) -> NDArray[np.void]:
    """Return a table of byte masks, in which the nth has its first n bytes set."""
    return (np.tri(width + 1, width, -1, np.uint8) * np.uint8(255)).view(f"V{width}").ravel()
