"""Export a manifest as a contract that describes one delivery."""

import math
import re
from datetime import date, time
from decimal import Decimal
from typing import Any

import yaml

from landing.export.odcs import quality, reading, spellings
from landing.export.odcs.custom import custom_properties
from landing.export.odcs.fields import Fields, Keys, parse
from landing.export.odcs.types import LOGICAL_TYPES
from landing.export.yaml_text import dump
from landing.manifest import Column, Manifest
from landing.manifest.checks import Rule
from landing.manifest.sensitive import for_export
from landing.manifest.types import TIMES

Yaml = dict[str, Any]

API_VERSION = "v3.1.0"
_ID = "[A-Za-z0-9_-]+"


def to_contract(manifest: Manifest) -> str:
    manifest = for_export(manifest)
    written = _as_written(manifest)
    columns, rules = written.pop("columns"), written.pop("rules", [])
    contract = _contract(manifest)
    table = contract["schema"][0]
    back = Fields(parse(dump(contract)))
    table_back = back.parts("schema")[0]
    parts = zip(table["properties"], table_back.parts("properties"), columns, manifest.columns, strict=True)
    for part, fields, keys, column in parts:
        _add_custom_properties(part, keys, reading.column_keys(fields, back, column.null_markers))
    for part, fields, keys in zip(table.get("quality", ()), table_back.parts("quality"), rules, strict=False):
        _add_custom_properties(part, keys, quality.rule(fields))
    standard = reading.source_keys(back, table_back)
    standard.pop("rules", None)
    _add_custom_properties(contract, written, standard)
    return dump(contract)


def _as_written(manifest: Manifest) -> Keys:
    """Return the manifest's keys as text. Defaults that the standard states are added, to need no custom property."""
    keys: Keys = yaml.load(manifest.text, yaml.BaseLoader)
    keys |= {f"format.{key}": value for key, value in keys.pop("format", {}).items()}
    keys |= {"version": manifest.version, "format.type": manifest.format.type} | _pii(manifest.pii)
    columns = zip(keys["columns"], manifest.columns, strict=True)
    return keys | {"columns": [given | {"type": column.type} | _pii(column.pii) for given, column in columns]}


def _pii(pii: bool | None) -> Keys:
    return {} if pii is None else {"pii": str(pii).lower()}


def _add_custom_properties(part: Yaml, written: Keys, standard: Keys) -> None:
    if properties := custom_properties(written, standard):
        part["customProperties"] = properties


def _contract(manifest: Manifest) -> Yaml:
    table = {
        "id": manifest.source,
        "name": manifest.source,
        "logicalType": "object",
        "properties": [_property(column, manifest) for column in manifest.columns],
        "quality": [*(_rule(rule, manifest) for rule in manifest.rules), *_row_counts(manifest)] or None,
    }
    server = {"server": reading.INBOX, "type": "local", "path": manifest.files, "format": manifest.format.type}
    return _without_none(
        {
            "apiVersion": API_VERSION,
            "kind": "DataContract",
            "id": manifest.source,
            "name": manifest.source,
            "version": manifest.version,
            "status": "active",
            "description": {"purpose": manifest.description} if manifest.description else None,
            "team": {"members": [{"username": manifest.owner, "role": "owner"}]} if manifest.owner else None,
            "servers": [server],
            "slaProperties": _latency(manifest),
            "schema": [_without_none(table)],
        }
    )


def _latency(manifest: Manifest) -> list[Yaml] | None:
    if not (freshness := manifest.freshness):
        return None
    value, unit = spellings.value_and_unit(freshness.within)
    element = freshness.column and f"{manifest.source}.{freshness.column}"
    return [_without_none({"property": "latency", "value": value, "unit": unit, "element": element})]


def _rule(rule: Rule, manifest: Manifest) -> Yaml:
    severity = rule.severity or ("block" if manifest.blocks("rules") else "warn")
    return _without_none(
        {
            "name": rule.name,
            "description": rule.description or None,
            "type": "sql",
            "query": spellings.query(rule.sql, rule.aggregate),
            "mustBe": 0,
            "severity": quality.SEVERITIES[severity],
        }
    )


def _row_counts(manifest: Manifest) -> list[Yaml]:
    if not (rows := manifest.rows):
        return []
    bounds = _without_none({"mustBeGreaterOrEqualTo": rows.min or None, "mustBeLessOrEqualTo": rows.max})
    return [{"metric": "rowCount", operator: bound} for operator, bound in bounds.items()]


def _property(column: Column, manifest: Manifest) -> Yaml:
    in_key = column.name in manifest.key
    return _without_none(
        {
            "id": column.name if re.fullmatch(_ID, column.name) else None,
            "name": column.name,
            "description": column.description or None,
            "logicalType": LOGICAL_TYPES[column.kind],
            "physicalType": column.type,
            "logicalTypeOptions": _options(column) or None,
            "required": (not column.nullable and not column.optional) or None,
            "unique": column.unique or None,
            "primaryKey": in_key or None,
            "primaryKeyPosition": manifest.key.index(column.name) + 1 if in_key else None,
            "classification": reading.CLASSIFICATIONS.get(str(column.pii).lower()),
            "relationships": _relationships(column, manifest),
            "quality": _checks(column) or None,
        }
    )


def _options(column: Column) -> Yaml:
    options = {
        "minLength": column.min_length,
        "maxLength": column.max_length,
        "pattern": column.pattern and spellings.anchored(column.pattern),
        "minimum": column.min and _typed(column, column.min),
        "maximum": column.max and _typed(column, column.max),
        "format": {"int": "i64", "float": "f64"}.get(column.kind),
        "timezone": {"timestamp": not column.timezone, "local_timestamp": False}.get(column.kind),
        "defaultTimezone": column.timezone,
    }
    if column.kind in TIMES and len(column.formats) == 1:
        options["format"] = spellings.jdk_format(column.formats[0])
    return _without_none(options)


def _typed(column: Column, text: str) -> object:
    """Return a constraint's value for YAML, or None for a number that YAML would round or that JSON does not have."""
    value = column.value(text)
    if isinstance(value, date | time):
        return text
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return int(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else None
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _relationships(column: Column, manifest: Manifest) -> list[Yaml] | None:
    source, name = column.referenced
    if not re.fullmatch(_ID, source) or not re.fullmatch(_ID, name):
        return None
    file = "" if source == manifest.source else f"{source}.odcs.yaml#"
    return [{"type": "foreignKey", "to": f"{file}/schema/{source}/properties/{name}"}]


def _checks(column: Column) -> list[Yaml]:
    checks: list[Yaml] = []
    if column.allowed:
        values = [text if (value := _typed(column, text)) is None else value for text in column.allowed]
        checks.append({"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0})
    if column.min_complete is not None:
        gaps, most = {"missingValues": [None, "", *column.null_markers]}, 100 - column.min_complete * 100
        bound = int(most) if most == int(most) else float(most)
        checks.append({"metric": "missingValues", "arguments": gaps, "mustBeLessOrEqualTo": bound, "unit": "percent"})
    return checks


def _without_none(fields: Yaml) -> Yaml:
    return {name: value for name, value in fields.items() if value is not None}
