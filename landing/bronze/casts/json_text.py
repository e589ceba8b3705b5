"""JSON cells. They are checked and stay text, so numbers keep their digits."""

import json
import re
from itertools import accumulate
from typing import Literal, NoReturn

import numpy as np

from landing.bronze.casts.cells import Cells, Parsed
from landing.manifest import Limits

NESTING: int = Limits.model_fields["nesting"].default

_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^][{}"]++', re.DOTALL)


def _refuse(constant: str) -> NoReturn:
    raise ValueError("NaN and Infinity are not JSON")


# Numbers are not converted, because Python refuses an integer of over 4,300 digits.
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=_refuse)


def parse_json(cells: Cells, plain: bool, nesting: int) -> Parsed:
    parsed = Parsed.nothing(len(cells), bool)
    parsed.ok[:] = plain or np.array([json_fault(text, nesting) is None for text in cells.array.to_pylist()])
    return parsed


def json_fault(text: str, nesting: int) -> Literal["deep", "invalid"] | None:
    if text.count("[") + text.count("{") > nesting and _depth(text) > nesting:
        return "deep"
    try:
        _DECODER.decode(text)
    except ValueError:
        return "invalid"
    except RecursionError:
        return "deep"
    return None


def _depth(text: str) -> int:
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text)), default=0)
