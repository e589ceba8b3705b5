"""Every fact: its place in the order, what it claims, and the function that judges it."""

from collections.abc import Callable, Iterable

from landing.facts import file, meaning, rows
from landing.facts.case import Case
from landing.facts.findings import Reading
from landing.ledger import Fact
from landing.manifest import Manifest
from landing.manifest.checks import BLOCK_BY_DEFAULT, WARN_BY_DEFAULT

DELIVERY_FACTS = {
    "not_empty": "The file has bytes.",
    "checksum": "The raw copy is what arrived, and the supplier's control file agrees.",
    "redelivery": "No other version of the file is in bronze, or it is settled which one counts.",
    "duplicate": "The same bytes are not in bronze under another name.",
    "readable": "The file unpacks and decodes to its end.",
    "header": "Every column is there once, and no other.",
    "structure": "Every record has the right cells.",
    "types": "Every cell fits its type exactly, with nothing rounded or guessed.",
    "constraints": "Every row meets the manifest's constraints.",
    "row_count": "Every record is in bronze or in quarantine, and the supplier's counts agree.",
    "lineage": "Every row leads back to its line in the raw copy.",
    "pii_intact": "Personal data did not arrive masked.",
    "null_semantics": "The manifest says what each empty cell, marker and placeholder date means.",
    "unique": "No key is there twice.",
    "references": "Every value that points to another source is found there.",
    "rules": "The manifest's SQL rules hold.",
    "completeness": "Each column is filled as often as the manifest asks.",
    "sequence": "The numbered events have no gap and no repeat.",
    "near_duplicates": "No two rows look like the same thing entered twice.",
    "volume": "It has about as many rows as the source usually sends.",
    "drift": "Its columns look as they usually do.",
    "outliers": "No value lies far outside what its column has held.",
}
SOURCE_FACTS = {
    "arrived": "Something has been delivered.",
    "freshness": "The newest accepted data is recent enough.",
    "calendar": "Every expected day has an accepted delivery, or is waived.",
}

_OF_A_READING: tuple[Callable[[Case, Reading], Fact], ...] = (
    rows.readable,
    rows.header,
    rows.structure,
    rows.types,
    rows.constraints,
    rows.row_count,
    rows.lineage,
    meaning.pii_intact,
    meaning.null_semantics,
)


def own_facts(case: Case) -> list[Fact]:
    """Those that depend on no other delivery."""
    facts = [file.not_empty(case), file.checksum(case)]
    reading = case.reading
    if reading is None or reading.raw_fault:
        return facts
    if reading.refusal:
        return [*facts, reading.refusal]
    return [*facts, *(with_severity(judge(case, reading), case.manifest) for judge in _OF_A_READING)]


def with_severity(fact: Fact, manifest: Manifest) -> Fact:
    if fact.name in WARN_BY_DEFAULT and fact.status == "warn" and manifest.blocks(fact.name):
        return Fact.held(fact.name, fact.message)
    if fact.name in BLOCK_BY_DEFAULT and fact.status == "fail" and not manifest.blocks(fact.name):
        return Fact.warned(fact.name, fact.message)
    return fact


def in_order(facts: Iterable[Fact], otherwise: str = "Not reached.") -> tuple[Fact, ...]:
    """Every delivery fact, with those that were not judged as skipped. Of two with one name, the later counts."""
    judged = {fact.name: fact for fact in facts}
    return tuple(judged.get(name) or Fact.skipped(name, otherwise) for name in DELIVERY_FACTS)
