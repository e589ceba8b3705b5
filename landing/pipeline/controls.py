"""Holding a delivery against its control file."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial

from landing.facts.case import Controlled
from landing.ledger import Control, Damaged, Delivery, RawCopy
from landing.ledger.state import SourceState
from landing.manifest import Manifest
from landing.raw.control import MAX_CONTROL_BYTES, BadControl, Claims, control_files, parse_control
from landing.storage import Missing, Store, sha256
from landing.storage.digests import other_digest


def controls_of(delivery: Delivery, source: SourceState, manifest: Manifest) -> list[Control]:
    """The versions of its control file that may speak for this delivery, oldest first."""
    if manifest.control is None:
        return []
    found = [c for name in control_files(manifest.control, delivery.id.file) for c in source.controls.get(name, ())]
    if later := source.versions[delivery.id.file][delivery.id.version :]:
        found = [control for control in found if control.landed_in < later[0].landed_in]
    return sorted(found, key=lambda control: control.landed_in)


class ControlCheck:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store, self._manifest = store, manifest
        self._read = lru_cache(maxsize=4)(partial(_read, store))  # One list of sums may serve thousands of files.

    def check(self, delivery: Delivery, controls: list[Control], now: datetime) -> Controlled | None:
        """Goes by the newest control file that speaks of the delivery.

        Tomorrow's list of sums may leave today's file out, and the next version's sum may come before that version. So
        one whose digest is wrong gives way to an earlier one whose digest is right.
        """
        if (template := self._manifest.control) is None:
            return None
        name = _spelled(template, delivery.id.file)
        awaited, wrong = f"The control file {name} has not come", None
        for control in reversed(controls):
            try:
                claims = parse_control(self._read(control.raw), delivery.id.file, shared="{" not in template)
            except BadControl as error:
                return wrong or Controlled(control.file, fault=f"{control.file} {error}.")
            if claims is None:
                awaited = f"{control.file} does not list the file"
            elif claims == Claims() and control.modified_at < delivery.modified_at:
                awaited = f"The marker {control.file} is older than the file"
            elif claims.sums or not wrong:
                if not (found := _compare(self._store, delivery.raw, control.file, claims)).fault:
                    return found
                wrong = wrong or found
            if control.landed_in < delivery.landed_in:
                break
        overdue = now >= delivery.landed_at + self._manifest.wait
        return wrong or Controlled(name, awaited=awaited + ", and `wait` has passed" * overdue, overdue=overdue)


def _spelled(template: str, file: str) -> str:
    folder, slash, name = file.rpartition("/")
    return folder + slash + template.format(name=name, stem=name.rpartition(".")[0] or name)


def _read(store: Store, raw: RawCopy) -> bytes:
    try:
        with store.open(raw.path, version_id=raw.version_id) as stream:
            data = stream.read(min(raw.content.size_bytes, MAX_CONTROL_BYTES) + 1)
    except Missing:
        raise Damaged(raw.path, "is missing") from None
    if raw.content.size_bytes <= MAX_CONTROL_BYTES and sha256(data) != raw.content.sha256:
        raise Damaged(raw.path, "has been changed")
    return data


def _compare(store: Store, raw: RawCopy, file: str, claims: Claims) -> Controlled:
    agrees = []
    if claims.size_bytes is not None:
        if claims.size_bytes != raw.content.size_bytes:
            sizes = f"{claims.size_bytes:,} bytes, but the file has {raw.content.size_bytes:,}"
            return Controlled(file, fault=f"{file} gives {sizes}.")
        agrees.append("its size")
    for algorithms, claimed in claims.sums:
        agreeing = next((name for name, found in _digests(store, raw, algorithms) if found == claimed), None)
        if agreeing is None:
            return Controlled(file, fault=f"The file's {' or '.join(algorithms)} is not the one that {file} gives.")
        agrees.append(f"its {agreeing}")
    return Controlled(file, agrees=tuple(dict.fromkeys(agrees)), rows=claims.rows, totals=claims.totals)


def _digests(store: Store, raw: RawCopy, algorithms: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    known = {"sha256": raw.content.sha256, "xxh128": raw.content.xxh128}
    for algorithm in algorithms:
        if algorithm in known:
            yield algorithm, known[algorithm]
        else:
            with store.open(raw.path, version_id=raw.version_id) as stream:
                yield algorithm, other_digest(stream, algorithm)
