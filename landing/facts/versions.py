"""Facts about a delivery among the others of its source: a name that came before, and bytes that came before."""

from collections.abc import Sequence
from dataclasses import dataclass

from landing.facts import wording
from landing.ledger import Delivery, Fact
from landing.manifest import Manifest

_DECIDE = "`landing accept` or `landing withdraw` it"


@dataclass(frozen=True)
class Succession:
    """What accepting a delivery would do to the other versions of it."""

    redelivery: Fact
    replaces: tuple[Delivery, ...]
    """In bronze now, oldest first."""
    closes: tuple[Delivery, ...]
    """Rejected or waiting now."""


def succession(delivery: Delivery, versions: Sequence[Delivery], manifest: Manifest) -> Succession:
    """`versions` are in the order of their landing, and include the delivery."""
    position = next(index for index, version in enumerate(versions) if version is delivery)
    earlier, later = versions[:position], versions[position + 1 :]
    extended = [d for d in earlier if d.id.file == delivery.id.file and d.id.version in delivery.extends]
    if manifest.redelivery == "append":
        earlier, later = [d for d in extended if d.raw.content != delivery.raw.content], []
    replaces = tuple(d for d in (*earlier, *later) if d.status == "accepted")
    closes = tuple(d for d in earlier if d.is_open)
    return Succession(_redelivery(replaces, extended, later, manifest), replaces, closes)


def _redelivery(
    replaces: Sequence[Delivery], extended: Sequence[Delivery], later: Sequence[Delivery], manifest: Manifest
) -> Fact:
    decided = [d for d in extended if d.status in ("accepted", "withdrawn")]
    if decided and decided[-1].status == "withdrawn":
        said = f"It starts with all of {decided[-1].id}, which was withdrawn, so this redelivery is held."
        return Fact.held("redelivery", f"{said} To load those rows again or keep them out, {_DECIDE}.")
    if newer := [d for d in later if d.status == "accepted"]:
        return Fact.held("redelivery", f"A later redelivery, {newer[-1].id}, is in bronze. Choose: {_DECIDE}.")
    names = wording.names([f"version {d.id.version} of {d.id.file}" for d in replaces])
    if not replaces:
        stands_alone = manifest.redelivery == "append"
        said = "Each version stands alone (`redelivery: append`)." if stands_alone else "No other version is in bronze."
        return Fact.passed("redelivery", said)
    if {d.id for d in replaces} <= {d.id for d in extended}:
        return Fact.passed("redelivery", f"It starts with every byte of {names}, and replaces it.")
    if manifest.redelivery == "replace":
        return Fact.passed("redelivery", f"It replaces {names} (`redelivery: replace`).")
    said = f"Its bytes differ from {names}, which is in bronze."
    return Fact.held("redelivery", f"{said} Either {_DECIDE}, or set `redelivery` to replace or append.")


def duplicate(twins: Sequence[Delivery], rows_read: int, manifest: Manifest) -> Fact:
    """`twins` have the same bytes, and would stay in bronze beside this delivery."""
    if not twins:
        return Fact.passed("duplicate", "These bytes are not in bronze already.")
    said = f"The same bytes are in bronze as {twins[0].id}"
    if not rows_read:
        return Fact.passed("duplicate", f"{said}, but they hold no rows.")
    if manifest.duplicates != "hold":
        return Fact.passed("duplicate", f"{said} (`duplicates: {manifest.duplicates}`).")
    return Fact.held("duplicate", f"{said}. Either {_DECIDE}, or set `duplicates` to skip or load.")
