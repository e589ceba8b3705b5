"""Whether raw bears out the grounds that a record gives: that a file grew, repeats another, or fits its checksum."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from landing.audit.expected import Repetition, parts_of
from landing.audit.plain.record import Raw, Unreadable
from landing.audit.plain.verdicts import Judge, files_of
from landing.bronze.eras import in_its_era
from landing.ledger import Delivery, Judged, Landed, Ledger, Part
from landing.ledger.state import Control
from landing.manifest import Manifest
from landing.raw.control_check import controls_of
from landing.raw.prefixes import starts_with
from landing.raw.set_check import control_check
from landing.raw.store import open_raw
from landing.storage import Store


def is_borne_out(lake: Store, repetition: Repetition) -> bool:
    shorter, manifest = repetition.shorter, repetition.manifest
    for longer in repetition.longer:
        has_its_parts = shorter.parts and {p.raw.content for p in shorter.parts} <= {
            p.raw.content for p in longer.parts
        }
        if has_its_parts or starts_with(lake, longer.raw, [shorter.raw.content]):
            return True
        pairs = ([_records(lake, each, manifest, table) for each in (longer, shorter)] for table in manifest.tables)
        with suppress(Unreadable):
            if all(_starts_with(*pair) for pair in pairs):
                return True
    return False


def raws_of(
    lake: Store, parts: Sequence[Part], whole: Manifest, table: str, is_from_format_1: bool = False
) -> list[Raw]:
    """Return a delivery's files as the second reader takes them for one table."""
    own = whole.tables[table]
    return [Raw(partial(open_raw, lake, p.raw), p.file, own, is_from_format_1, p.erased_lines, whole) for p in parts]


def _records(lake: Store, landed: Landed, manifest: Manifest, table: str) -> Iterator[object]:
    manifest = in_its_era(manifest, landed.delivery.file, landed.landed_at, landed.parts)
    parts = raws_of(lake, parts_of(landed), manifest, table)
    return (record.whole for part in parts for raw in files_of(part) for record in Judge(raw).records())


def _starts_with(longer: Iterator[object], shorter: Iterator[object]) -> bool:
    """The shorter one may stop within its last record. Typed records are compared as text, so that NaN is NaN."""
    for record in shorter:
        if repr(record) != repr(other := next(longer, None)):
            is_cut = isinstance(record, str) and isinstance(other, str) and other.startswith(record)
            return is_cut and next(shorter, None) is None
    return True


def controls_seen(ledger: Ledger, judged: Judged, manifest: Manifest) -> tuple[Delivery, Sequence[Control]] | None:
    """Return a delivery with the control files that its acceptance had seen, or None if they had no say."""
    if not (manifest.control or manifest.part_count) or judged.overruled_by:
        return None
    index = ledger.source(judged.source)
    delivery = index.delivery(judged.delivery)
    return delivery, controls_of(delivery, index, manifest)[: judged.controls_seen]


def control_fault(lake: Store, manifest: Manifest, judged: Judged, delivery: Delivery, seen: Sequence[Control]) -> str:
    """Return how these control files contradict the file's size or digest, if they do."""
    found = control_check(lake, manifest).check(delivery, [*seen], judged.loaded_at)
    return found.fault if found else ""
