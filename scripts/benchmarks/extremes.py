"""Files at and past the limits, each with the manifest keys that it is read under and the exit status to expect."""

import gzip
from collections.abc import Callable
from typing import Any, NamedTuple

MANY = 50_000_000
_HEADER = b"a,b\n"


class Extreme(NamedTuple):
    data: Callable[[], bytes]
    exit_status: int
    name: str = "a.csv"
    kind: str = "string"
    max_bad_rows: Any = "100%"


EXTREMES = {
    "refused: a line of 210 MB": Extreme(lambda: _HEADER + b"x" * 210_000_000, 1),
    "refused: a header of 50 million columns": Extreme(lambda: b"," * MANY + _HEADER, 1),
    "refused: a json cell 50 million deep": Extreme(
        lambda: _HEADER + b"1," + b"[" * MANY + b"\n", 1, "a.csv", "json", 0
    ),
    "refused: 2 GiB of rows in 2 MB of gzip": Extreme(
        lambda: gzip.compress(_HEADER) + gzip.compress(b"1,2\n" * 2**24) * 32, 1, "a.csv.gz"
    ),
    "a record of 50 million quotes": Extreme(lambda: _HEADER + b"1," + b'"' * MANY + b"\n", 0),
    "a record of 50 million delimiters": Extreme(lambda: _HEADER + b"1" + b"," * MANY + b"\n", 0),
    "50 million blank lines": Extreme(lambda: _HEADER + b"\n" * MANY + b"1,2\n", 0),
    "1 million bad rows": Extreme(lambda: _HEADER + b"cut short\n" * 1_000_000, 0),
    "4 million bad rows": Extreme(lambda: _HEADER + b"cut short\n" * 4_000_000, 0),
}
