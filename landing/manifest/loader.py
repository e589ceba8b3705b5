"""Read manifests from YAML, and report each mistake with its file and line."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from landing.errors import ManifestError
from landing.manifest.column import Column
from landing.manifest.scalars import Mistake, Place, Section
from landing.manifest.source import Manifest
from landing.manifest.strict import strict_mistakes

_MAX_DEPTH = 10
_EXPECTED = {
    "tuple_type": "write a list, such as [a, b]",
    "model_type": "write keys and values, such as {key: value}",
    "dict_type": 'write keys and values: in null_markers, each marker with its meaning, as in {"n/a": Not asked.}',
    "string_type": "write text here; put it in quotes if it starts with { or [, or holds a colon",
    "string_too_short": "this cannot be empty",
    "too_short": "this cannot be empty",
    "bool_parsing": "write true or false",
    "int_parsing": "write a whole number",
}


def manifest_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))


def read_manifest(path: Path, *, strict: bool = True) -> Manifest:
    """Read a manifest file. Without `strict`, take what a lake may hold, as the old side of a comparison needs."""
    try:
        manifest = parse_manifest(path.read_bytes().decode(), str(path))
    except UnicodeDecodeError:
        raise ManifestError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise ManifestError(f"{path} cannot be read: {error.strerror}.") from None
    if strict and (mistakes := [*strict_mistakes(manifest)]):
        raise ManifestError("\n".join(mistakes))
    return manifest


def parse_manifest(text: str, name: str = "manifest") -> Manifest:
    """Parse a manifest's text, which may be one that a lake has stored. `name` is what messages call it."""
    lines: dict[Place, int] = {(): 1}
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        data = _as_text(root, (), lines) if root else {}
    except yaml.YAMLError as error:
        raise ManifestError(f"{name}{_yaml_mistake(error)}") from None
    except RecursionError:
        raise ManifestError(f"{name}: this is nested too deeply.") from None
    manifest = _validate(data, text, name, lines)
    manifest._in_eras = tuple(
        _validate(era.laid_over(data), text, name, {(): lines["eras", index]})
        for index, era in enumerate(manifest.eras)
    )
    return manifest


def _validate(data: Any, text: str, name: str, lines: dict[Place, int]) -> Manifest:
    try:
        manifest = Manifest.model_validate(data)
    except ValidationError as error:
        found = sorted(_mistakes(error.errors(), data), key=lambda mistake: _line(mistake[0], lines))
        raise ManifestError("\n".join(f"{name} line {_line(at, lines)}{message}" for at, message in found)) from None
    columns = [_with_default_pii(column, manifest) for column in manifest.columns]
    keeps_sensitive_extras = manifest.extra_columns == "keep" and manifest.pii is not False
    is_sensitive = keeps_sensitive_extras or any(column.sensitive for column in columns)
    for column in columns:
        column._is_beside_sensitive = is_sensitive
    manifest = manifest.model_copy(update={"columns": tuple(columns)})
    manifest._text, manifest._name, manifest._lines = text, name, lines
    return manifest


def _with_default_pii(column: Column, manifest: Manifest) -> Column:
    if column.pii is not None or (manifest.pii and manifest.is_always_shown(column)):
        return column
    return column.model_copy(update={"pii": manifest.pii})


class _BadNode(yaml.MarkedYAMLError):
    """Valid YAML that no manifest can be."""


def _as_text(node: yaml.Node, at: Place, lines: dict[Place, int]) -> Any:
    """Convert a YAML node to plain data, and note each value's line in `lines`.

    Every scalar stays text, so that `NO`, `null` and `007` are typed by the model and not by YAML.
    """
    if len(at) > _MAX_DEPTH:
        raise _BadNode(problem="this is nested too deeply", problem_mark=node.start_mark)
    lines.setdefault(at, node.start_mark.line + 1)
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_as_text(item, (*at, index), lines) for index, item in enumerate(node.value)]
    mapping = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _BadNode(problem="a key must be text; put it in quotes", problem_mark=key.start_mark)
        place = (*at, key.value)
        if key.value in mapping:
            raise _BadNode(problem=f"`{key.value}` is on line {lines[place]} already", problem_mark=key.start_mark)
        lines[place] = key.start_mark.line + 1
        mapping[key.value] = _as_text(value, place, lines)
    return mapping


def _yaml_mistake(error: yaml.YAMLError) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return ": this is not YAML; it holds a control character."
    message = f" line {error.problem_mark.line + 1}: {error.problem}."
    if isinstance(error, _BadNode):
        return message
    return f"{message} Indent with spaces, and put quotes around a value that starts with * {{ [ % or holds `: `."


def _line(at: Place, lines: dict[Place, int]) -> int:
    return lines[at] if at in lines else _line(at[:-1], lines)


def _mistakes(errors: list[ErrorDetails], data: Any) -> Iterator[tuple[Place, str]]:
    misspelt = {(*e["loc"][:-1], _nearest(e["loc"])) for e in errors if e["type"] == "extra_forbidden"}
    without_brackets = {e["loc"][:-1] for e in errors if e["type"] == "tuple_type"}
    for error in errors:
        at, kind = error["loc"], error["type"]
        if kind == "extra_forbidden":
            if at[:-1] in without_brackets and error["input"] == "":  # The rest of that list, which may be sensitive.
                continue
            if not re.fullmatch(
                r"\d+ *\)", str(at[-1])
            ):  # The rest of an unquoted decimal(12,2), which `type` explains.
                yield at, _describe(at[:-1], data, _unknown_key(at, error["input"]))
        elif kind == "missing":
            if at not in misspelt:
                yield at, _describe(at[:-1], data, f"`{at[-1]}` is missing")
        elif kind == "value_error":
            cause = error["ctx"]["error"]
            at = (*at, *cause.at) if isinstance(cause, Mistake) else at
            yield at, _describe(at, data, str(cause))
        elif kind != "too_short" or not error["input"]:  # A list is also "too short" when its items were refused.
            yield at, _describe(at, data, _EXPECTED.get(kind, error["msg"].replace("Input should be", "write")))


def _describe(at: Place, data: Any, cause: str) -> str:
    """Return the part of a message that follows the line number. A column is given by its name, not its position."""
    path = ".".join(part for part in at if isinstance(part, str) and part != "[key]")
    if at[:1] == ("columns",) and len(at) > 1:
        column = data["columns"][at[1]]
        if isinstance(column, dict) and isinstance(column.get("name"), str):
            path = f"column {column['name']}" + path.removeprefix("columns").replace(".", ", ", 1)
    return f"{', ' + path if path else ''}: {cause}{'' if cause.endswith(('?', '.')) else '.'}"


def _keys(at: Place) -> list[str]:
    """Return the keys that the section at this place may have."""
    section: type[Section] = Manifest
    for part in at:
        if isinstance(part, str):
            hint = section.model_fields[part].annotation
            section = next(t for t in (hint, *get_args(hint)) if isinstance(t, type) and issubclass(t, Section))
    return [field.alias or name for name, field in section.model_fields.items()]


def _nearest(at: Place) -> str | None:
    return next(iter(get_close_matches(str(at[-1]).lower(), _keys(at[:-1]), n=1)), None)


def _unknown_key(at: Place, value: object) -> str:
    message = f"`{at[-1]}` is not a key"
    for home, place in (("the top level", ()), ("`format`", ("format",)), ("a column", ("columns", 0))):
        if at[-1] in _keys(place):
            return f"{message} here. It belongs in {home}"
    if near := _nearest(at):
        return f"{message}. Did you mean `{near}`?"
    if value == "":
        return f"{message}. Inside {{…}} a comma ends a value, so put text that has one in quotes"
    return f"{message}. The keys here are {', '.join(_keys(at[:-1]))}"
