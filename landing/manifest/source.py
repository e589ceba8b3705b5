"""The manifest of one source."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from landing.manifest.column import Column, fold
from landing.manifest.format import Format, Limits
from landing.manifest.globs import compile_glob
from landing.manifest.scalars import Duration, Mistake, Section, Text, share

_FORMATS_OF_COLUMN_KEY = {"path": ("jsonl", "json", "parquet", "avro"), "width": ("fixed",)}


class Manifest(Section):
    source: str
    version: str = "1.0.0"
    owner: str = ""
    description: str = ""
    files: Text
    pii: bool | None = None
    format: Format = Field(default_factory=Format)
    limits: Limits = Field(default_factory=Limits)
    control: Text | None = None
    wait: Duration = timedelta(hours=24)
    settle: Duration = timedelta(seconds=2)
    redelivery: Literal["hold", "replace", "append"] = "hold"
    duplicates: Literal["hold", "skip", "load"] = "hold"
    extra_columns: Literal["reject", "keep"] = "reject"
    max_bad_rows: str = "0"
    open_questions: tuple[Text, ...] = ()
    columns: tuple[Column, ...] = Field(min_length=1)

    _text: str = PrivateAttr("")

    @property
    def text(self) -> str:
        """The YAML as it was written. The ledger keeps this."""
        return self._text

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def file_columns(self) -> tuple[Column, ...]:
        """The columns that a reader finds in each record."""
        return self.columns

    def matches(self, file: str) -> bool:
        return compile_glob(self.files).fullmatch(file) is not None

    @property
    def tolerates_a_share(self) -> bool:
        """Whether `max_bad_rows` depends on the number of rows, and so is not known before the end of a file."""
        return self.max_bad_rows.endswith("%")

    def bad_rows_allowed(self, rows_read: int) -> int:
        return int(share(self.max_bad_rows) * rows_read) if self.tolerates_a_share else int(self.max_bad_rows)

    @field_validator("source")
    @classmethod
    def _safe_name(cls, name: str) -> str:
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
            raise ValueError("this names folders and tables, so use only letters, digits, _ and -")
        return name

    @field_validator("version")
    @classmethod
    def _semantic(cls, text: str) -> str:
        if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", text):
            raise ValueError("write three numbers, such as 1.0.0")
        return text

    @field_validator("files")
    @classmethod
    def _under_the_inbox(cls, glob: str) -> str:
        glob = glob.removeprefix("./")
        if {"", ".", ".."} & set(glob.split("/")) or "\\" in glob:
            raise ValueError('write a path under the inbox with / between folders, such as "consents/*.csv"')
        if re.search(r"\{[^}]*,", glob):
            raise ValueError("{a,b} is not read; use * or [ab]")
        try:
            compile_glob(glob)
        except re.error as error:
            raise ValueError(f"this is not a glob ({error.msg})") from None
        return glob

    @field_validator("control")
    @classmethod
    def _beside_the_file(cls, template: str) -> str:
        if template == "{name}" or re.search(r"[/\\{}*]", re.sub(r"\{(name|stem)\}", "", template)):
            raise ValueError('name one file beside the delivery, such as "{name}.sha256", "{stem}.json" or _SUCCESS')
        return template

    @field_validator("max_bad_rows")
    @classmethod
    def _count_or_share(cls, text: str) -> str:
        if text.endswith("%"):
            share(text)
        elif not re.fullmatch("[0-9]+", text):
            raise ValueError('write a number of rows, such as 100, or a share, such as "0.1%"')
        return text

    @model_validator(mode="after")
    def _columns_fit_together(self) -> Self:
        owners: dict[str, int] = {}
        for index, column in enumerate(self.columns):
            for name in (column.name, *column.aliases):
                if owners.setdefault(fold(name), index) != index:
                    raise Mistake(f"two columns answer to {name!r} (letter case is ignored)", "columns", index)
            for key, types in _FORMATS_OF_COLUMN_KEY.items():
                if key in column.model_fields_set and self.format.type not in types:
                    raise Mistake(f"this needs format.type {' or '.join(types)}", "columns", index, key)
            if column.kind == "native" and self.format.type not in ("parquet", "avro"):
                raise Mistake("native needs format.type parquet or avro", "columns", index, "type")
            if self.format.type == "fixed" and column.width is None:
                raise Mistake("each column of a fixed-width file needs a `width`", "columns", index)
        if len(self.columns) > self.limits.columns:
            raise Mistake(f"there are more than {self.limits.columns:,}; raise limits.columns", "columns")
        return self
