"""One column of a manifest."""

import re
import unicodedata
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from landing.manifest.scalars import Count, Mistake, Section, Text, Zone
from landing.manifest.spellings import check_spelling
from landing.manifest.types import NUMBERS, TIMES, ColumnType, Value, parse_type, parse_value

LOAD_COLUMNS = (
    "_source",
    "_source_file",
    "_source_line",
    "_raw_path",
    "_raw_checksum",
    "_batch_id",
    "_loaded_at",
    "_schema_version",
    "_original",
)
SHOWN_CHARACTERS = 40

_KINDS_OF_KEY = {
    "formats": TIMES | {"decimal"},
    "timezone": {"timestamp"},
    "true_values": {"bool"},
    "false_values": {"bool"},
    "negative": NUMBERS,
    "implied_scale": {"decimal"},
    "allowed": NUMBERS | TIMES | {"string", "bool"},
}


def fold(name: str) -> str:
    """What is compared when a name in a file is matched with one in the manifest."""
    return unicodedata.normalize("NFC", name.strip().casefold())


class Column(Section):
    name: Text
    type: str = "string"
    description: str = ""
    aliases: tuple[Text, ...] = ()
    optional: bool = False
    path: Text | None = None
    width: int | None = Field(None, gt=0)
    pii: bool | None = None
    """The loader fills this from the manifest's `pii`. None is undeclared, which counts as sensitive."""
    masked: bool = False

    empty_means: Text | None = None
    null_markers: dict[Text, Text] = Field(default_factory=dict)
    formats: tuple[Text, ...] = ()
    timezone: Zone | None = None
    true_values: tuple[Text, ...] = ()
    false_values: tuple[Text, ...] = ()
    negative: Literal["trailing", "brackets"] | None = None
    implied_scale: Count | None = None

    nullable: bool = True
    allowed: tuple[str, ...] | None = Field(None, min_length=1)

    @property
    def parsed_type(self) -> ColumnType:
        return parse_type(self.type)

    @property
    def kind(self) -> str:
        """The type without its digits: `decimal` for `decimal(12,2)`."""
        return self.parsed_type.kind

    @property
    def sensitive(self) -> bool:
        return self.pii is not False

    @property
    def has_constraints(self) -> bool:
        return not self.nullable or self.allowed is not None

    def value(self, text: str) -> Value:
        """A value that one of this column's constraints names."""
        return parse_value(text, self.parsed_type, self.timezone)

    def show(self, text: str) -> str:
        """A cell as a message may quote it: its text if the column says `pii: false`, else only its shape."""
        start, more = text[:SHOWN_CHARACTERS], "…" * (len(text) > SHOWN_CHARACTERS)
        if self.sensitive:
            return f'a value shaped "{"".join(map(_shape, start))}{more}"'
        return f'"{"".join(c if c.isprintable() else ascii(c)[1:-1] for c in start)}{more}"'

    @field_validator("type")
    @classmethod
    def _known_type(cls, text: str) -> str:
        parse_type(text)
        return text

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        if fold(self.name) in LOAD_COLUMNS:
            raise Mistake(f"bronze adds {self.name} itself; choose another name and list this one in `aliases`", "name")
        for key, kinds in _KINDS_OF_KEY.items():
            if key in self.model_fields_set and self.kind not in kinds:
                raise Mistake(f"this is for {', '.join(sorted(kinds))} columns, not for {self.kind}", key)
        if bool(self.true_values) != bool(self.false_values):
            raise Mistake("true_values and false_values go together")
        if both := set(map(fold, self.true_values)) & set(map(fold, self.false_values)):
            raise Mistake(f"{both.pop()!r} is in true_values too", "false_values")
        self._check_values()
        return self

    def _check_values(self) -> None:
        key = "formats"
        try:
            for spelling in self.formats:
                check_spelling(spelling, self.kind)
            key = "allowed"
            for text in self.allowed or ():
                self.value(text)
        except ValueError as error:
            raise Mistake(str(error), key) from None


def _shape(character: str) -> str:
    if character.isdigit():
        return "9"
    return character if re.fullmatch("[ -/:-@[-`{-~]", character) else "a"
