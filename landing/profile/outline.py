"""Makes one outline for all the samples: their format, and the columns that any of them has."""

import re
from collections.abc import Sequence

from landing.errors import Refused, UsageError
from landing.manifest import Limits, fold
from landing.profile.draft import Outline
from landing.profile.fields import json_outline, schema_outline
from landing.profile.rows import csv_edge_rows, sheet_edge_rows
from landing.profile.samples import Keys, Sample
from landing.profile.tables import table_outline


def outline_of(samples: Sequence[Sample], encoding: str | None, header: bool | None, delimiter: str | None) -> Outline:
    format, questions = _format(samples, encoding)
    if format["type"] in ("csv", "xlsx"):
        outlines = _of_tables(samples, format, header, delimiter)
    elif format["type"] in ("jsonl", "json"):
        outlines = [json_outline(sample, format, trusted=bool(header)) for sample in samples]
    else:
        outlines = [schema_outline(sample, format["type"], trusted=bool(header)) for sample in samples]
    outline = _merged(outlines)
    _merge_asides(outline, outlines)
    outline.format, outline.questions = format | outline.format, questions + outline.questions
    if not 0 < len(outline.names) <= Limits().columns:
        raise Refused(
            f"{samples[0].name}: a draft needs 1 to {Limits().columns:,} named columns, and none can be made."
            + " Its names look like data. If they are names, give --header." * outline.keeps_extras
        )
    return outline


def _format(samples: Sequence[Sample], encoding: str | None) -> tuple[Keys, list[str]]:
    binary = {sample: sample.binary_type() for sample in samples}
    texts = [sample for sample in samples if not binary[sample]]
    questions = []
    if encoding is None and (other := next((sample for sample in texts if not sample.is_utf8()), None)):
        encoding = other.likely_encoding()
        if utf8 := next((sample for sample in texts if sample.is_utf8() and not sample.is_ascii()), None):
            raise UsageError(
                f"{utf8.name} is UTF-8 and {other.name} is not. Profile the newer kind by itself, and give the "
                "older one's encoding under `eras`."
            )
        questions.append(f"Is the encoding {encoding}? The bytes are not UTF-8, and this is only the likeliest one.")
    encoding = encoding or "utf-8"
    types = {binary[sample] or sample.text_type(encoding): sample for sample in samples}
    if len(types) > 1:
        message = " and ".join(f"{sample.name} is {type}" for type, sample in types.items())
        raise UsageError(f"{message}. A source has one format, so profile each by itself.")
    return {"type": next(iter(types))} | ({"encoding": encoding} if texts else {}), questions


def _of_tables(samples: Sequence[Sample], format: Keys, header: bool | None, delimiter: str | None) -> list[Outline]:
    """Outline each CSV file or sheet. One with no clear header is tried again with the names from the others."""
    is_sheet = format["type"] == "xlsx"

    def outlined(sample: Sample, known: set[str], sheet: str | None) -> Outline:
        edges = sheet_edge_rows(sample, sheet) if is_sheet else csv_edge_rows(sample, format["encoding"], delimiter)
        return table_outline(sample, format, edges, header=header, known=known)

    first = outlined(samples[0], set(), None)
    sheet = first.format.get("sheet")
    outlines = [first, *(outlined(sample, set(), sheet) for sample in samples[1:])]
    known = {fold(name) for outline in outlines if outline.has_header for name in outline.names}
    pairs = zip(samples, outlines, strict=True)
    return [outlined(sample, known, sheet) if known and not each.has_header else each for sample, each in pairs]


def _merge_asides(merged: Outline, outlines: list[Outline]) -> None:
    """Pass over the totals of all the samples. A trailer is demanded only if all have one."""
    trailers = [outline.trailer for outline in outlines if outline.trailer]
    patterns = [pattern for outline in outlines for pattern in outline.ignored]
    if len(trailers) == len(outlines) and merged.trailer:
        for other in trailers:
            merged.trailer.keep_shared(other)
        merged.format["trailer"] = merged.trailer.pattern.whole(merged.trailer.label, {}, any_name=True)
    else:
        merged.trailer = None
        patterns += [trailer.pattern.whole(trailer.label, {}) for trailer in trailers if not trailer.label.has_a_name]
    records = [text for outline in outlines for text in outline.labelled_records]
    patterns = [pattern for pattern in patterns if not any(re.fullmatch(pattern, text) for text in records)]
    if patterns:
        merged.format["ignore"] = "|".join(dict.fromkeys(patterns))
        merged.questions.append(
            "Are all lines like format.ignore totals, balances, units or rules? They are not loaded."
        )
        merged.choices = [each._replace(value=f"{merged.format['ignore']}|{each.value}") for each in merged.choices]
    if merged.has_header and (skips := [each.format["skip_rows"] for each in outlines if "skip_rows" in each.format]):
        merged.format["skip_rows"] = min(skips + [each.lines_above for each in outlines if each.has_header])


def _merged(outlines: list[Outline]) -> Outline:
    named = [outline for outline in outlines if outline.has_header]
    if not named:
        return outlines[0]
    merged, names = named[0], dict[str, str]()
    present = [set(map(fold, outline.names)) for outline in named if outline.names] or [set()]
    for outline in named:
        for name in outline.names:
            names.setdefault(fold(name), name)
        merged.coded |= outline.coded
        if outline.format.get("delimiter") != merged.format.get("delimiter"):
            merged.format.pop("delimiter", None)  # The reader then finds it by the header.
        if outline.keeps_extras and not merged.keeps_extras:
            merged.keeps_extras, merged.questions = True, outline.questions
    merged.names = [*names.values()]
    merged.optional = {name for key, name in names.items() if not all(key in each for each in present)}
    return merged
