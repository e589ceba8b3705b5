"""The sections of a manifest that declare checks over whole rows, deliveries and sources."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from landing.manifest.scalars import Count, Duration, Mistake, Section, Text

Severity = Literal["block", "warn"]

WARN_BY_DEFAULT = (
    "null_semantics",
    "unique",
    "references",
    "rules",
    "completeness",
    "sequence",
    "near_duplicates",
    "volume",
    "drift",
    "outliers",
    "arrived",
)
BLOCK_BY_DEFAULT = ("constraints", "pii_intact", "freshness", "calendar")


class RowBounds(Section):
    min: Count = 0
    max: Count | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise Mistake("this is less than min", "max")
        return self


class Rule(Section):
    name: Text
    sql: Text
    description: str = ""
    aggregate: bool = False
    """The SQL gives one answer for the whole delivery, and not one for each row."""
    severity: Severity | None = None


class Freshness(Section):
    within: Duration
    column: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_duration(cls, given: Any) -> Any:
        return {"within": given} if isinstance(given, str) else given


class Sequence(Section):
    column: Text
    per: tuple[Text, ...] = ()


class NearDuplicates(Section):
    same: tuple[Text, ...] = Field(min_length=1)
    similar: tuple[Text, ...] = Field(min_length=1)
    similarity: float = Field(0.9, gt=0, le=1)
