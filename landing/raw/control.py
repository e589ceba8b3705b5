"""Control files: what they are called, and what they say about a delivery."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

MAX_CONTROL_BYTES = 64 << 20

_PACKED = re.compile(r"\.(gz|bz2|zst|zip)$")
_ALGORITHMS_OF_LENGTH = {
    8: ("xxh32",),
    16: ("xxh64", "xxh3"),
    32: ("xxh128", "md5"),
    40: ("sha1",),
    64: ("sha256",),
    128: ("sha512",),
}
_PLAIN_LINE = re.compile(r"\\?(?:XXH3_|xxh128:)?(?P<sum>[0-9a-fA-F]+)(?:[ \t]+[*^]?(?P<name>.+))?")
_TAGGED_LINE = re.compile(r"\\?[\w-]+ ?\((?P<name>.+)\) ?= (?P<sum>[0-9a-fA-F]+)")
_JSON_KEYS = ("rows", "bytes", "sha256", "md5", "xxh128", "totals")


@dataclass
class Claims:
    """What a supplier says of one file. An empty marker says nothing but that the file is complete."""

    sums: list[tuple[tuple[str, ...], str]] = field(default_factory=list)
    """Each digest, after the algorithms that it may come from: a bare one tells only by its length."""
    size_bytes: int | None = None
    rows: int | None = None
    totals: dict[str, Decimal] = field(default_factory=dict)


class BadControl(ValueError):
    """Says what is wrong with a control file, and quotes none of it."""


def control_files(template: str, file: str) -> list[str]:
    """The names, in lower case, that this file's control file may have. `a.csv.gz` has the stems `a.csv` and `a`."""
    folder, slash, name = file.lower().rpartition("/")
    stems = dict.fromkeys(whole.rpartition(".")[0] or whole for whole in (name, _PACKED.sub("", name)))
    return [folder + slash + template.lower().format(name=name, stem=stem) for stem in stems]


@cache
def control_pattern(template: str) -> re.Pattern[str]:
    """To `search` a path with."""
    literals = re.split(r"\{name\}|\{stem\}", template)
    return re.compile(f"(?:^|/){'[^/]+'.join(map(re.escape, literals))}$", re.IGNORECASE)


def parse_control(data: bytes, file: str, *, shared: bool) -> Claims | None:
    """None if it is a list of sums that leaves this file out. A `shared` one serves all the files of its folder."""
    if len(data) > MAX_CONTROL_BYTES:
        raise BadControl(f"is larger than {MAX_CONTROL_BYTES >> 20} MiB")
    said = _parse(data)
    if isinstance(said, Claims):
        return said
    if len(said) == 1 and len(only := next(iter(said.values()))) == 1 and not (shared and only[0][0]):
        sums = [only[0][1]]
    else:
        name = file.rpartition("/")[2]
        closeness = [
            ((path.lower() == name.lower()) + (path == name), text) for path, text in said.get(name.lower(), ())
        ]
        sums = [text for close, text in closeness if close == max(closeness)[0]]
    return Claims([(_ALGORITHMS_OF_LENGTH[len(text)], text) for text in sums]) if sums else None


@lru_cache(maxsize=4)
def _parse(data: bytes) -> Claims | dict[str, list[tuple[str, str]]]:
    text = data.decode("utf-8-sig", errors="backslashreplace").strip()
    if not text:
        return Claims()
    return _parse_json(text) if text.startswith("{") else _parse_sums(text)


def _parse_sums(text: str) -> dict[str, list[tuple[str, str]]]:
    """Each path and its digest, by the name alone in lower case: a list may give paths on the sender's machine."""
    listed = defaultdict(list)
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if line and not line.startswith("#"):
            found = _PLAIN_LINE.fullmatch(line) or _TAGGED_LINE.fullmatch(line)
            if not found or len(found["sum"]) not in _ALGORITHMS_OF_LENGTH:
                raise BadControl(f"has no checksum on line {number}; it must be UTF-8, as sha256sum writes it")
            path = (found["name"] or "").replace("\\", "/").removeprefix("./")
            listed[path.rpartition("/")[2].lower()].append((path, found["sum"].lower()))
    return dict(listed)


def _parse_json(text: str) -> Claims:
    try:
        said = {key.lower(): value for key, value in json.loads(text, parse_float=Decimal).items()}
    except (ValueError, RecursionError):
        raise BadControl("is not valid JSON") from None
    if not said.keys() & set(_JSON_KEYS):
        raise BadControl(f"has none of the keys {', '.join(_JSON_KEYS)}")
    totals = said.get("totals", {})
    if not isinstance(totals, dict):
        raise BadControl("must give `totals` as {column: sum}")
    return Claims(
        sums=[((key,), _digest(said[key], key)) for key in ("sha256", "md5", "xxh128") if key in said],
        size_bytes=_count(said, "bytes"),
        rows=_count(said, "rows"),
        totals={column: _total(value) for column, value in totals.items()},
    )


def _digest(value: Any, key: str) -> str:
    if not isinstance(value, str) or not (found := re.fullmatch(f"(?:{key}:)?([0-9a-f]{{32,64}})", value.lower())):
        raise BadControl(f"must give `{key}` in hexadecimal")
    return found[1]


def _count(said: dict[str, Any], key: str) -> int | None:
    if key in said and not re.fullmatch("[0-9]{1,20}", str(said[key])):
        raise BadControl(f"must give `{key}` as a whole number")
    return int(said[key]) if key in said else None


def _total(value: Any) -> Decimal:
    if not re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?", str(value)):
        raise BadControl("must give each of `totals` as a plain number, such as 1234.50")
    return Decimal(str(value))
