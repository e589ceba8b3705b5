"""One column of a manifest."""

import re
import unicodedata
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from landing import shown
from landing.manifest.scalars import Count, Mistake, Pattern, Section, Share, Text, Zone
from landing.manifest.spellings import check_spelling
from landing.manifest.types import COMPARABLE, NUMBERS, TIMES, ColumnType, Value, parse_type, parse_value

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
CONSTRAINT_KEYS = ("allowed", "forbidden", "min", "max", "min_length", "max_length", "pattern")

_KINDS_OF_KEY: dict[str, Collection[str]] = {
    "formats": TIMES | {"decimal"},
    "first_year": TIMES - {"time"},
    "timezone": {"timestamp"},
    "true_values": {"bool"},
    "false_values": {"bool"},
    **dict.fromkeys(("negative", "symbol"), NUMBERS),
    "storage": {"int", "decimal"},
    "implied_scale": {"decimal"},
    **dict.fromkeys(("allowed", "forbidden", "unique", "references"), COMPARABLE),
    **dict.fromkeys(("min", "max"), NUMBERS | TIMES),
    **dict.fromkeys(("pattern", "min_length", "max_length"), ("string",)),
}


def fold(name: str) -> str:
    """Normalize a column name for comparison: no surrounding spaces, no letter case, and Unicode NFC."""
    return unicodedata.normalize("NFC", name.strip().casefold())


class Column(Section):
    name: Text = Field(
        description="Its name in bronze. The file's is matched whatever its letter case and surrounding spaces."
    )
    type: str = Field(
        "string", description='A cell is typed exactly or its row is bad. Inside {…}, put "decimal(12,2)" in quotes.'
    )
    description: str = Field("", description="What the column holds.")
    aliases: tuple[Text, ...] = Field((), description="Other names that it has in files.")
    optional: bool = Field(False, description="It may be absent from a file.")
    origin: Literal["path", "preamble", "kafka"] | None = Field(
        None,
        alias="from",
        description="It is a capture of `files`, a group of `format.preamble`, or what Kafka says of a message.",
    )
    path: Text | None = Field(None, description="Dotted keys into a nested record, or a path in XML such as Amt/@Ccy.")
    width: int | None = Field(None, gt=0, description="Its characters in a fixed-width line.")
    storage: Literal["packed", "binary"] | None = Field(
        None, description="The number is a mainframe's packed decimal, or a signed big-endian integer."
    )
    takes: Literal["rest", "cells", "line_count"] | None = Field(
        None, description="In place of one cell: the record's rest as text, its other cells, or its number of lines."
    )
    for_each: dict[Text, Annotated[int, Field(gt=0, le=1000)]] = Field(
        default_factory=dict,
        max_length=1,
        description="With `takes: cells`, an earlier column that is a count, and how many cells to take for each.",
    )
    when: dict[Text, tuple[Text, ...]] = Field(
        default_factory=dict, description="A record has this cell only if these earlier columns have these values."
    )
    pii: bool | None = Field(
        None, description="Whether it is personal data. Only false lets its values show in messages and reports."
    )
    """The loader fills this from the manifest's `pii`. None is undeclared, which counts as sensitive."""
    masked: bool = Field(False, description="It is agreed that the supplier masks this personal data.")

    empty_means: Text | None = Field(None, description="What an empty cell means.")
    null_markers: dict[Text, Text] = Field(
        default_factory=dict, description="Each text that stands for no value, with its meaning."
    )
    formats: tuple[Text, ...] = Field(
        (),
        description="Its spellings: strptime patterns, epoch_s, epoch_ms, epoch_us, epoch_ns, epoch_days or base64.",
    )
    first_year: int | None = Field(
        None, ge=1, le=9900, description="The earliest year that a two-digit year (%y) can stand for, such as 1940."
    )
    timezone: Zone | None = Field(
        None, description="The zone of timestamps that have no offset, such as Europe/Berlin."
    )
    true_values: tuple[Text, ...] = Field((), description="The spellings of true, in place of the built-in.")
    false_values: tuple[Text, ...] = Field((), description="The spellings of false, in place of the built-in.")
    negative: Literal["trailing", "brackets", "overpunch", "CR", "DR"] | None = Field(
        None, description="Negative numbers are 12.50- (trailing), (12.50) (brackets), 125} (overpunch), or end so."
    )
    symbol: Text | None = Field(None, description="A currency symbol that stands beside its numbers, such as £.")
    implied_scale: Count | None = Field(
        None, description="Digits after a point that is not written: 2 reads 1250 as 12.50."
    )

    nullable: bool = Field(True, description="With false, a row in which it is missing is bad.")
    allowed: tuple[str, ...] | None = Field(None, min_length=1, description="The only values that it may have.")
    forbidden: tuple[str, ...] | None = Field(None, min_length=1, description="Values that it may not have.")
    min: Text | None = Field(None, description="Its least value.")
    max: Text | None = Field(None, description="Its greatest value.")
    min_length: Count | None = Field(None, description="Its fewest characters.")
    max_length: Count | None = Field(None, description="Its most characters.")
    pattern: Pattern | None = Field(None, description="A regular expression (RE2) that the whole value must match.")

    unique: bool = Field(False, description="No value may repeat, as in a one-column `key`.")
    references: str | None = Field(None, description="The source.column in which each value should be.")
    min_complete: Share | None = Field(None, description='The least share of rows that have a value, such as "99.9%".')

    _is_beside_sensitive: bool = PrivateAttr(True)
    """Whether its source has a sensitive column. The loader works that out."""

    @property
    def is_of_the_whole_file(self) -> bool:
        """Whether all of a file's rows have the same value, which stands in no record."""
        return self.origin in ("path", "preamble")

    @property
    def parsed_type(self) -> ColumnType:
        return parse_type(self.type)

    @property
    def kind(self) -> str:
        """The type without its digits: `decimal` for `decimal(12,2)`."""
        return parse_type(self.type).kind

    @property
    def sensitive(self) -> bool:
        return self.pii is not False

    @property
    def earliest_short_year(self) -> int:
        """The first of the hundred years that %y can stand for. By default it is 1969, as in POSIX."""
        return self.first_year or 1969

    @property
    def has_constraints(self) -> bool:
        return not self.nullable or any(getattr(self, key) is not None for key in CONSTRAINT_KEYS)

    @property
    def referenced(self) -> tuple[str, str]:
        """The source that `references` names, and the rest: a column, or `table.column`."""
        source, _, name = (self.references or "").partition(".")
        return source, name

    def value(self, text: str) -> Value:
        """Parse a value that one of this column's constraints names."""
        return parse_value(text, self.parsed_type, self.timezone)

    def may_show(self, *texts: str) -> bool:
        """Return whether a message may give these values, or figures that were worked out from the column's.

        Beside a sensitive column a cell may have slipped from there, so it must be harmless or named in the manifest.
        """
        if self.sensitive:
            return False
        if not self._is_beside_sensitive:
            return True
        lists = (self.allowed or (), self.forbidden or (), self.null_markers)
        return all(shown.is_harmless(text) or any(text in listed for listed in lists) for text in texts)

    def show(self, text: str) -> str:
        """Quote a cell for a message: its text if `may_show` allows that, or else only its shape."""
        return shown.cell(text, in_clear=self.may_show(text))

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
        if self.references is not None and not all(self.referenced):
            raise Mistake("write source.column, such as customers.customer_id", "references")
        self._check_place()
        self._check_number()
        self._check_values()
        if self.min and self.max and not self.value(self.min) <= self.value(self.max):  # type: ignore[operator]
            raise Mistake("this is less than min", "max")
        if self.max_length is not None and self.max_length < (self.min_length or 0):
            raise Mistake("this is less than min_length", "max_length")
        return self

    def _check_place(self) -> None:
        if self.for_each and self.takes != "cells":
            raise Mistake("this needs `takes: cells`", "for_each")
        if self.when and self.takes == "line_count":
            raise Mistake("every record has a number of lines", "when")
        if self.origin and (self.takes or self.when):
            raise Mistake("a column with `takes` or `when` comes from the records", "from")

    def _check_number(self) -> None:
        if self.symbol and re.search(r"[0-9()+\N{MINUS SIGN}-]|^[., ]+$", self.symbol):
            raise Mistake("a symbol cannot hold a digit, a sign or a bracket, or be only a mark", "symbol")
        if not self.storage:
            return
        for key in self.model_fields_set & {"negative", "symbol", "formats"}:
            raise Mistake(f"this is for numbers that are text, not {self.storage}", key)
        if self.kind == "decimal" and self.parsed_type.scale and self.implied_scale is None:
            scale = self.parsed_type.scale
            raise Mistake(f"such a number has no point; say where it is, as in `implied_scale: {scale}`", "storage")
        if (self.width or 0) > (widest := 8 if self.storage == "binary" else 38):
            raise Mistake(f"a {self.storage} number has at most {widest} bytes", "width")

    def _check_values(self) -> None:
        key = "formats"
        try:
            for spelling in self.formats:
                check_spelling(spelling, self.kind)
            for key in ("min", "max"):
                if text := getattr(self, key):
                    self.value(text)
        except ValueError as error:
            raise Mistake(str(error), key) from None
        for key in ("allowed", "forbidden"):
            for index, text in enumerate(getattr(self, key) or ()):
                try:
                    self.value(text)
                except ValueError as error:
                    cause = str(error).replace(repr(text), f"entry {index + 1}", 1) if self.sensitive else str(error)
                    raise Mistake(cause, key, index) from None
