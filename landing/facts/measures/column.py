"""The measures of one column in one delivery."""

from msgspec import Struct, field

STEPS = 20
"""Quantiles are kept at each twentieth, from the least value to the greatest."""


class ColumnMeasures(Struct, frozen=True):
    """Of the good rows. The range, the quantiles and the common values are cell values."""

    name: str
    type: str
    present: int
    missing: int
    min: str | None = None
    max: str | None = None
    distinct: int | None = None
    """None for a type whose values are not compared, such as a nested one."""
    common: dict[str, int] = field(default_factory=dict)
    """The rows of each value, commonest first."""
    counts_estimated: bool = False
    """There were too many values to count each, so `distinct` and `common` come from samples."""
    quantiles: tuple[float, ...] = ()
    """Of a column of numbers, leaving out NaN. The first and the last never come from a sample."""
    quantiles_estimated: bool = False

    @property
    def rows(self) -> int:
        return self.present + self.missing

    @property
    def lists_every_value(self) -> bool:
        return not self.counts_estimated and len(self.common) == self.distinct
