"""Presents a profile as text and as JSON. Cell values are shown as shapes unless they are asked for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from landing.facts.measures import ColumnMeasures
from landing.facts.wording import count
from landing.outcome import DeliveryOutcome
from landing.profile.draft import quoted
from landing.profile.statistics import Statistics
from landing.shown import excerpt

_COMMON = 3


@dataclass
class Profile:
    """The result of profiling: a draft manifest, the samples' statistics, and how they fare under the draft."""

    draft: str
    """The manifest's YAML. It holds no cell value."""
    questions: list[str]
    statistics: Statistics
    checks: dict[str, DeliveryOutcome]
    """The result of checking each sample against the draft, by its path."""

    @property
    def ok(self) -> bool:
        return not any(self.failures())

    def failures(self) -> Iterator[str]:
        for name, outcome in self.checks.items():
            yield from (f"{name}, {fact.name}: {fact.message}" for fact in outcome.facts if fact.status == "fail")

    def to_json(self, *, show_values: bool = False) -> dict[str, Any]:
        found = self.statistics
        return {
            "ok": self.ok,
            "rows": found.rows,
            "columns": [_column(measures, show_values) for measures in found.columns.values()],
            "candidate_keys": found.keys,
            "key_rows": found.key_rows,
            "open_questions": self.questions,
            "deliveries": [outcome.to_json() | {"file": name} for name, outcome in self.checks.items()],
            "draft": self.draft,
        }

    def lines(self, *, show_values: bool = False) -> Iterator[str]:
        found = self.statistics
        shapes = "" if show_values else " Values show as shapes; --show-values shows them."
        sizes = {"sample": len(self.checks), "row": found.rows, "column": len(found.columns)}
        yield f"{', '.join(count(size, noun) for noun, size in sizes.items())}.{shapes}"
        for measures in found.columns.values():
            yield from _column_lines(_column(measures, show_values))
        keys = "; ".join(" + ".join(map(quoted, key)) for key in found.keys) or "none"
        yield f"Candidate keys{f' (in the first {found.key_rows:,} rows)' * (found.key_rows < found.rows)}: {keys}"
        samples = "its sample" if len(self.checks) == 1 else "all its samples"
        verdict = "accepts" if self.ok else "does not accept"
        yield f"The draft {verdict} {samples}, and has {count(len(self.questions), 'open question')}."
        yield from self.failures()


def _column(measures: ColumnMeasures, show_values: bool) -> dict[str, Any]:
    def shown(text: str | None) -> str | None:
        return text and excerpt(text, in_clear=show_values)

    common = [{"value": shown(value), "rows": rows} for value, rows in Counter(measures.common).most_common(_COMMON)]
    quartiles = [shown(f"{value:.15g}") for value in measures.quantiles[5:16:5] if show_values]
    return {
        **{key: getattr(measures, key) for key in ("name", "type", "present", "missing", "distinct")},
        "shapes": not show_values,
        "estimated": measures.counts_estimated,
        "min": shown(measures.min),
        "max": shown(measures.max),
        "quartiles": quartiles,
        "common": common if measures.distinct != measures.present else [],
    }


def _column_lines(column: dict[str, Any]) -> Iterator[str]:
    distinct = f", {'about ' * column['estimated']}{column['distinct']:,} distinct" if column["distinct"] else ""
    counts = f"{column['present']:,} filled, {column['missing']:,} missing{distinct}"
    yield f"{quoted(column['name'])}: {column['type']}, {counts}"
    if column["min"] is not None:
        quartiles = f", quartiles {' | '.join(column['quartiles'])}" if column["quartiles"] else ""
        yield f'    {"shapes " * column["shapes"]}from "{column["min"]}" to "{column["max"]}"{quartiles}'
    if column["common"]:
        named = "" if column["shapes"] else '"{value}" '
        shares = (f"{named.format(**each)}{each['rows'] / column['present']:.1%}" for each in column["common"])
        yield f"    commonest values {', '.join(shares)}"
