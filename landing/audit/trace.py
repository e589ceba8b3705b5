"""What a supplier ever sent about someone, read from raw itself and checked against its seals on the way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from landing.audit.as_of import last_record_by
from landing.bronze.convert import open_blocks
from landing.bronze.search import known_columns, manifest_of, matching, names_of, no_such_column
from landing.bronze.threads import in_threads
from landing.bronze.validate import RowValidator
from landing.errors import UsageError
from landing.ledger import Delivery, Ledger, Part
from landing.manifest import Manifest, fold
from landing.progress import Progress
from landing.raw.store import RawDamaged, verified_raw
from landing.readers import Block, Parse, Unacceptable


@dataclass(frozen=True)
class TracedRow:
    source: str
    file: str
    version: int
    status: str
    """Of the delivery, today."""
    line: int
    text: str
    cells: dict[str, str | None]
    """Empty for a record that could not be split into cells, and only holds the values somewhere in its text."""
    bad: bool
    """The row broke `structure`, `types` or `constraints`, so it never reached bronze."""
    landed_at: str
    raw_path: str
    is_record: bool = True
    """False for a title, a footer or another line that was passed over. It has no `cells`."""


@dataclass
class Trace:
    rows: list[TracedRow] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """Those that have the columns, and so were searched."""
    deliveries_searched: int = 0
    purged: int = 0
    """How many deliveries can no longer be searched."""
    unsearched: list[str] = field(default_factory=list)
    """Deliveries that could not be read to their end, and why. They may hold more rows."""
    problems: list[str] = field(default_factory=list)
    """Damaged raw copies. None of their rows are shown."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


Wanted = list[tuple[frozenset[str], str]]
"""For each condition, the names of its column, and its value."""


class Hit(NamedTuple):
    line: int
    text: str
    cells: dict[str, str | None]
    bad: bool
    is_record: bool = True


def trace(
    ledger: Ledger, manifests: Sequence[Manifest], where: Mapping[str, str], as_of: datetime | None, progress: Progress
) -> Trace:
    """Search each of these sources that has all the columns. Raise if none has."""
    found, known = Trace(), {today.source: known_columns(ledger, today) for today in manifests}
    for today in manifests:
        wanted = [(names_of(name, known[today.source]), value) for name, value in where.items()]
        if all(names for names, _ in wanted):
            found.sources.append(today.source)
            _trace_source(ledger, today, wanted, as_of, progress, found)
    if not found.sources:
        columns = [column for each in known.values() for column in each]
        for name in (name for name in where if not names_of(name, columns)):
            raise no_such_column(name, columns)
        raise UsageError("No source has all of these columns.")
    return found


def _trace_source(
    ledger: Ledger, today: Manifest, wanted: Wanted, as_of: datetime | None, progress: Progress, found: Trace
) -> None:
    deliveries = [*ledger.source(today.source).deliveries()]
    if as_of:
        moment = as_of.replace(tzinfo=as_of.tzinfo or UTC)
        last = last_record_by([record.at for record in ledger.records()], moment, ledger.now())
        deliveries = [d for d in ledger.replay(today.source, last).deliveries() if d.status == "accepted"]
    now = {delivery.id: ledger.delivery(delivery.id) for delivery in deliveries}
    found.purged += sum(each.status == "purged" for each in now.values())
    deliveries = [delivery for delivery in deliveries if now[delivery.id].status != "purged"]
    progress.begin(f"Tracing {today.source}", sum(d.size_bytes for d in deliveries))
    try:
        for delivery in sorted(deliveries, key=lambda d: d.id):
            for part in now[delivery.id].parts:
                hits = _search(ledger, delivery, part, manifest_of(ledger, delivery, today), wanted, found)
                named = (today.source, part.file, delivery.id.version, now[delivery.id].status)
                origin = (delivery.landed_at.isoformat(), part.raw.path)
                found.rows += [
                    TracedRow(*named, hit.line, hit.text, hit.cells, hit.bad, *origin, hit.is_record)
                    for hit in hits
                    if not as_of or (hit.is_record and not hit.bad)
                ]
            progress.advance(delivery.size_bytes)
    finally:
        progress.end()


def _search(
    ledger: Ledger, delivery: Delivery, part: Part, manifest: Manifest, wanted: Wanted, found: Trace
) -> list[Hit]:
    columns = [next((c for c in manifest.columns if fold(c.name) in names), None) for names, _ in wanted]
    if None in columns:
        found.unsearched.append(f"{delivery.id}: the manifest that it was read under has no such column.")
        return []
    search = partial(
        _search_block, RowValidator(manifest), manifest, [*zip(columns, (v for _, v in wanted), strict=True)]
    )
    hits: list[Hit] = []

    def search_line(number: int, text: str) -> None:
        if _holds(text, wanted):
            hits.append(Hit(number, text, {}, bad=False, is_record=False))

    try:
        with verified_raw(ledger.store, part.raw) as stream:
            try:
                layout, parses = open_blocks(stream, part, manifest, on_passed_over=search_line)
                with closing(in_threads(search, parses if part.raw.content.size_bytes else iter(()))) as blocks:
                    for block_hits in blocks:
                        hits += block_hits
                if "header" in delivery.failed and any(c and c.name in layout.absent for c in columns):
                    raise Unacceptable("header", "it was rejected for its header, which lacks the column.")
                found.deliveries_searched += part.file == delivery.parts[-1].file
            except Unacceptable as error:
                found.unsearched.append(f"{delivery.id}: {error}")
    except RawDamaged as damage:
        found.problems.append(f"{damage.key} {damage.cause}. Restore it from a backup.")
        return []
    return sorted(hits, key=lambda hit: hit.line)


def _holds(text: str, wanted: list[tuple[Any, str]]) -> bool:
    """Return whether text that has no cells contains all the values."""
    return all(value and value in text for _, value in wanted)


def _search_block(
    validator: RowValidator, manifest: Manifest, wanted: list[tuple[Any, str]], parse: Parse
) -> list[Hit]:
    block = parse()
    hits = [Hit(row.line, row.text, {}, bad=True) for row in block.broken if _holds(row.text, wanted)]
    at = np.flatnonzero(
        np.logical_and.reduce([matching(block, column, value, manifest.format) for column, value in wanted])
    )
    if len(at):
        hits += _describe(block, at, validator)
    return hits


def _describe(block: Block, at: NDArray[np.intp], validator: RowValidator) -> Iterator[Hit]:
    bad = validator.validate(block).bad
    bad_lines = set() if bad is None else set(bad["_source_line"].to_pylist())
    cells = pa.table({name: _as_text(column.take(at)) for name, column in (block.cells | block.extras).items()})
    for line, text, row in zip(block.lines[at].tolist(), block.texts(at.tolist()), cells.to_pylist(), strict=True):
        yield Hit(line, text, row, line in bad_lines)


def _as_text(cells: pa.Array) -> pa.Array:
    """A nested or binary `native` value is shown only in the row's text."""
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return pa.nulls(len(cells))
