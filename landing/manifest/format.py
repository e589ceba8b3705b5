"""The `format` and `limits` sections: how a source's bytes are laid out, and how large they may get."""

import io
from typing import Literal, Self

from pydantic import ByteSize, Field, field_validator, model_validator

from landing.manifest.scalars import Count, Mistake, Pattern, Section, Text

_TYPES_OF_KEY = {
    "encoding": ("csv", "jsonl", "json", "fixed"),
    **dict.fromkeys(("delimiter", "quote", "escape", "unquoted_empty"), ("csv",)),
    "header": ("csv", "xlsx"),
    **dict.fromkeys(("skip_rows", "footer_rows"), ("csv", "fixed", "xlsx")),
    **dict.fromkeys(("preamble", "trailer"), ("csv", "fixed")),
    "sheet": ("xlsx",),
    "tombstones": ("jsonl", "json"),
}


class Format(Section):
    type: Literal["csv", "jsonl", "json", "parquet", "avro", "xlsx", "fixed"] = "csv"
    encoding: str = "utf-8"
    delimiter: Text | None = None
    quote: str | None = '"'
    """None, written `none`, makes all quotes text."""
    escape: str | None = Field(None, min_length=1, max_length=1)
    header: bool = True
    skip_rows: Count = 0
    footer_rows: Count = 0
    preamble: Pattern | None = None
    trailer: Pattern | None = None
    decimal: Literal[".", ","] = "."
    thousands: str | None = Field(None, pattern=r"^[^0-9A-Za-z+-]$")
    unquoted_empty: Literal["text", "missing"] = "text"
    sheet: Text | None = None
    member: Text | None = None
    tombstones: Literal["reject", "keep"] = "reject"

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not an encoding; write one such as utf-8, cp1252 or utf-16") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _visible_tab(cls, text: str) -> str:
        if "\n" in text or "\r" in text:
            raise ValueError("a delimiter cannot hold a line end")
        return "\t" if text in ("tab", r"\t") else text

    @field_validator("quote")
    @classmethod
    def _one_character_or_none(cls, text: str) -> str | None:
        if text.lower() == "none":
            return None
        if len(text) != 1 or not text.isascii() or text.isspace():
            raise ValueError("write one ASCII character, or none")
        return text

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key, types in _TYPES_OF_KEY.items():
            if key in self.model_fields_set and self.type not in types:
                raise Mistake(f"this is for {', '.join(types)} files, not for {self.type}", key)
        if self.thousands == self.decimal:
            raise Mistake("this is the decimal mark too; say which that is in format.decimal", "thousands")
        if self.escape and (not self.escape.isascii() or self.escape.isspace()):
            raise Mistake("write one ASCII character", "escape")
        if any(mark and mark in (self.delimiter or "") for mark in (self.quote, self.escape)):
            raise Mistake("a delimiter cannot hold the quote or escape character", "delimiter")
        return self


class Limits(Section):
    """Input past a limit fails `readable` at once, before it can use up memory or disk."""

    record_size: ByteSize = Field(ByteSize(64 << 20), gt=0)
    columns: int = Field(10_000, gt=0)
    nesting: int = Field(100, gt=0)
    expansion: int = Field(500, gt=0)
    """An archive may grow this many times, once it has given `expansion_after` bytes."""
    expansion_after: ByteSize = ByteSize(256 << 20)
