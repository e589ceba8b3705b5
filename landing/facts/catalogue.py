"""Every fact: its place in the order, what it claims, and the function that judges it."""

from collections.abc import Callable, Iterable

from landing.facts import file, meaning, rows
from landing.facts.case import Case
from landing.facts.findings import Reading
from landing.ledger import Fact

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
}
SOURCE_FACTS = {
    "arrived": "Something has been delivered.",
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
    return (
        [*facts, reading.refusal] if reading.refusal else [*facts, *(judge(case, reading) for judge in _OF_A_READING)]
    )


def in_order(facts: Iterable[Fact], otherwise: str = "Not reached.") -> tuple[Fact, ...]:
    """Every delivery fact, with those that were not judged as skipped."""
    judged = {fact.name: fact for fact in facts}
    return tuple(judged.get(name) or Fact.skipped(name, otherwise) for name in DELIVERY_FACTS)
