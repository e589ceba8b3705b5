"""Mistakes in a manifest that only pyarrow, DuckDB or the lake can show."""

from collections.abc import Iterator

from landing.errors import ManifestError
from landing.ledger import Ledger
from landing.manifest import Manifest
from landing.manifest.changes import version_problem


def unusable_parts(manifest: Manifest) -> Iterator[str]:
    import pyarrow as pa

    from landing.bronze.rows import no_rows
    from landing.facts.constraints import matching
    from landing.facts.soft.rules import unusable_rules

    for index, column in enumerate(manifest.columns):
        try:
            if column.pattern:
                matching(pa.array([""]), column.pattern)
        except pa.ArrowInvalid:
            place = manifest.place("columns", index, "pattern")
            yield f"{place}, column {column.name}, pattern: this must be RE2, which has no lookaround or backreference."
    if manifest.rules:
        yield from unusable_rules(manifest, no_rows(manifest))


def require_usable(manifest: Manifest) -> None:
    if mistakes := [*unusable_parts(manifest)]:
        raise ManifestError("\n".join(mistakes))


def require_version(ledger: Ledger, manifest: Manifest) -> None:
    """Once a delivery has been accepted, those who read its folder can rely on what they find there."""
    used = ledger.state.of(manifest.source).accepted_under
    if (
        used
        and used != manifest.digest
        and (problem := version_problem(ledger.manifest(manifest.source, used), manifest))
    ):
        remedy = "Nothing was run. A new major version gets a new bronze folder, filled from raw."
        raise ManifestError(f"{manifest.place('version')}, version: {problem}. {remedy}")
