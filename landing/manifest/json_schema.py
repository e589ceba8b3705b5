"""The manifest's JSON Schema, for editors.

The model reads every scalar as text, while an editor first makes numbers and booleans of the unquoted ones. So the
model's own schema is widened to what people write. Rules across keys are left to `landing lint`.
"""

from datetime import timedelta
from typing import Any

from landing.manifest import checks
from landing.manifest.scalars import spell_duration
from landing.manifest.source import Manifest

Schema = dict[str, Any]

_SCALAR: Schema = {"type": ["string", "number", "boolean", "null"]}
_BOOLEAN: Schema = {"anyOf": [{"type": "boolean"}, {"type": "string", "pattern": "^([Tt]rue|[Ff]alse|[Yy]es|[Nn]o)$"}]}
_DURATION: Schema = {"type": "string", "pattern": r"^([0-9]+(\.[0-9]+)? *(ms|s|m|h|d) *)+$"}
_SHARE = r"[0-9]+(\.[0-9]+)? *%"
_SIZE: Schema = {"type": ["integer", "string"], "pattern": r"^[0-9.]+ *[A-Za-z]*$"}
_TYPES = ["string", "int", "float", "bool", "date", "timestamp", "local_timestamp", "time", "json", "native"]
_SIZED_TYPE = r"^(decimal\( *[0-9]+ *, *[0-9]+ *\)|(timestamp|local_timestamp|time)\([69]\))$"

_AS_WRITTEN: dict[tuple[str, str], Schema] = {
    ("Manifest", "version"): {"type": "string", "pattern": r"^[0-9]+\.[0-9]+\.[0-9]+$"},
    ("Manifest", "max_bad_rows"): {"type": ["integer", "string"], "minimum": 0, "pattern": f"^([0-9]+|{_SHARE})$"},
    ("Manifest", "freshness"): {"anyOf": [_DURATION, {"$ref": "#/definitions/Freshness"}]},
    ("Manifest", "severity"): {
        "type": "object",
        "properties": {fact: {"enum": ["block", "warn"]} for fact in checks.WARN_BY_DEFAULT + checks.BLOCK_BY_DEFAULT},
        "additionalProperties": False,
    },
    ("Column", "type"): {"anyOf": [{"enum": _TYPES}, {"type": "string", "pattern": _SIZED_TYPE}]},
    ("Column", "min_complete"): {"type": "string", "pattern": f"^{_SHARE}$"},
    ("Expect", "days"): {"type": ["string", "array"], "items": {"type": "string"}},
    ("Expect", "by"): {"type": "string", "pattern": "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"},
    ("Limits", "record_size"): _SIZE,
    ("Limits", "expansion_after"): _SIZE,
}

DESCRIPTIONS = {
    "Manifest": {
        "source": "The source's name, which is also this file's name and the bronze folder's.",
        "version": "Such as 1.0.0. The major number names the bronze folder, and must rise with a breaking change.",
        "owner": "Who answers for this source.",
        "description": "What the source is.",
        "files": "A glob under the inbox. * stays in one folder, ** crosses folders and {name} captures.",
        "pii": "The default for the columns. Undeclared counts as sensitive.",
        "format": "How the files are laid out.",
        "limits": "How large the input may get before it is refused.",
        "control": 'A file that is awaited beside each delivery, such as "{name}.sha256" or _SUCCESS.',
        "wait": "How long a control file is awaited before the delivery is rejected.",
        "settle": "How long a local file must be unchanged before it is landed.",
        "redelivery": "What to do with the same name and other bytes.",
        "duplicates": "What to do with another name and the same bytes.",
        "extra_columns": "What to do with columns that are not listed. Kept cells go to _original.",
        "max_bad_rows": 'Up to this number or share ("0.1%"), bad rows are quarantined and the rest is accepted.',
        "rows": "How many rows a delivery may have.",
        "key": "The columns that together are unique.",
        "rules": "SQL that no row or delivery should make false.",
        "sequence": "A column of whole numbers that should have no gaps.",
        "near_duplicates": "Flags rows that agree in some columns and nearly agree in others.",
        "severity": "For each fact, whether it blocks or only warns.",
        "kind": "In a snapshot, key, duplicates and references are judged per delivery.",
        "business_date": "The date column that says which day a delivery is for.",
        "identity": "Captures of `files`. Files with the same values are versions of each other.",
        "freshness": "How old the newest accepted delivery, or a column's newest value, may be.",
        "expect": "On which days a delivery is due, and by when.",
        "open_questions": "What is still to be asked of the supplier.",
        "bronze": "parquet for a plain folder of files, or delta for a Delta table.",
        "columns": "The columns, in bronze's order.",
    },
    "Format": {
        "type": "The file format. Compression goes by the name's ending.",
        "encoding": "Such as utf-8, cp1252 or utf-16. Nothing is detected.",
        "delimiter": "By default, the usual one under which the header matches.",
        "quote": "The quote character, or none to make all quotes text.",
        "escape": "A character that makes the next one text.",
        "header": "With false, columns go by position.",
        "skip_rows": "Lines to pass over at the top.",
        "footer_rows": "Lines to pass over at the end, not counting blank ones after them.",
        "preamble": "A pattern that a line above the header must match. Its named groups can be columns.",
        "trailer": "A pattern that the last line must match. The group `rows` is a count, a column's name its sum.",
        "decimal": "The decimal mark.",
        "thousands": "The mark between groups of three digits.",
        "unquoted_empty": "With missing, a bare empty cell is NULL and a quoted one is empty text.",
        "sheet": "The sheet of a workbook to read.",
        "member": "The file in a zip to read: a name or a glob.",
        "tombstones": "Whether a JSON record that is null is a bad row or is kept.",
    },
    "Limits": {
        "record_size": "The largest record, such as 64MiB.",
        "columns": "The most columns.",
        "nesting": "The deepest nesting.",
        "expansion": "How many times an archive may grow.",
        "expansion_after": "Up to this size, an archive may grow any number of times.",
    },
    "Column": {
        "name": "Its name in bronze. The file's is matched whatever its letter case and surrounding spaces.",
        "type": 'A cell is typed exactly or its row is bad. Inside {…}, put "decimal(12,2)" in quotes.',
        "description": "What the column holds.",
        "aliases": "Other names that it has in files.",
        "optional": "It may be absent from a file.",
        "from": "It comes from a capture of `files` or a group of `format.preamble`, not from the records.",
        "path": "Dotted keys into a nested record.",
        "width": "Its characters in a fixed-width line.",
        "pii": "Whether it is personal data. Only false lets its values show in messages and reports.",
        "masked": "It is agreed that the supplier masks this personal data.",
        "empty_means": "What an empty cell means.",
        "null_markers": "Each text that stands for no value, with its meaning.",
        "formats": "strptime patterns, epoch_s, epoch_ms, epoch_us, epoch_days or base64, in place of the built-in.",
        "timezone": "The zone of timestamps that have no offset, such as Europe/Berlin.",
        "true_values": "The spellings of true, in place of the built-in.",
        "false_values": "The spellings of false, in place of the built-in.",
        "negative": "Negative numbers are written 12.50- (trailing) or (12.50) (brackets).",
        "implied_scale": "Digits after a point that is not written: 2 reads 1250 as 12.50.",
        "nullable": "With false, a row in which it is missing is bad.",
        "allowed": "The only values that it may have.",
        "forbidden": "Values that it may not have.",
        "min": "Its least value.",
        "max": "Its greatest value.",
        "min_length": "Its fewest characters.",
        "max_length": "Its most characters.",
        "pattern": "A regular expression (RE2) that the whole value must match.",
        "unique": "No value may repeat, as in a one-column `key`.",
        "references": "The source.column in which each value should be.",
        "min_complete": 'The least share of rows that have a value, such as "99.9%".',
    },
    "RowBounds": {"min": "The fewest rows.", "max": "The most rows."},
    "Rule": {
        "name": "What messages call the rule.",
        "sql": "A DuckDB expression. It is broken only when it is false.",
        "description": "What the rule is for.",
        "aggregate": "It gives one answer for the whole delivery, as sum(debit) = sum(credit) does.",
        "severity": "Whether this rule blocks or only warns.",
    },
    "Sequence": {"column": "The int column.", "per": "Columns whose every value has a sequence of its own."},
    "NearDuplicates": {
        "same": "Columns that must be equal.",
        "similar": "String columns that must be alike.",
        "similarity": "How alike, up to 1.",
    },
    "Freshness": {"within": "The greatest age, such as 26h.", "column": "Go by this column's newest value."},
    "Expect": {
        "days": "daily, or days of the week such as mon-fri or [mon, thu].",
        "by": 'The time of day by which it is due, such as "07:00".',
        "timezone": "The zone of that time.",
        "lag_days": "How many days after its business date a delivery is due.",
        "since": "The first expected day.",
        "until": "The last expected day.",
        "except": "Days on which nothing is expected.",
    },
}


def json_schema() -> Schema:
    """In draft 7, the newest that most editors read."""
    model = Manifest.model_json_schema(ref_template="#/definitions/{model}")
    root = _section("Manifest", model)
    for name, field in Manifest.model_fields.items():
        if isinstance(field.default, timedelta):
            root["properties"][name]["default"] = spell_duration(field.default)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "landing manifest",
        **root,
        "definitions": {name: _section(name, model["$defs"][name]) for name in DESCRIPTIONS if name != "Manifest"},
    }


def _section(name: str, model: Schema) -> Schema:
    properties = {}
    for key, given in model["properties"].items():
        written = _AS_WRITTEN.get((name, key)) or _as_written(given)
        if "$ref" in written:  # Draft 7 ignores whatever stands beside a reference.
            written = {"allOf": [written]}
        has_default = given.get("default") not in (None, "", []) and name != "Expect"
        default = {"default": given["default"]} if has_default else {}
        properties[key] = {"description": DESCRIPTIONS[name].get(key, ""), **written, **default}
    required = {"required": model["required"]} if "required" in model else {}
    return {"type": "object", "properties": properties, **required, "additionalProperties": False}


def _as_written(model: Schema) -> Schema:
    if "anyOf" in model:  # None is a key that is left out, never a value to write.
        return _as_written(next(branch for branch in model["anyOf"] if branch.get("type") != "null"))
    kept: Schema = {
        key: model[key]
        for key in ("$ref", "enum", "minimum", "exclusiveMinimum", "maximum", "minItems")
        if key in model
    }
    if "$ref" in model or "enum" in model:
        return kept
    match model["type"]:
        case "array":
            return {"type": "array", "items": _as_written(model["items"]), **kept}
        case "object":
            return {"type": "object", "additionalProperties": _as_written(model["additionalProperties"])}
        case "boolean":
            return _BOOLEAN
        case "integer" | "number":
            return {"type": [model["type"], "string"], "pattern": "^[0-9.]+$", **kept}
    if model.get("format") == "date":
        return {"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}
    return _DURATION if model.get("format") == "duration" else _SCALAR
