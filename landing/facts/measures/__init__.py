"""What each column of a delivery holds, gathered in the pass that loads it and in memory of a fixed size."""

from landing.facts.measures.column import ColumnMeasures
from landing.facts.measures.gauge import BlockMeasures, Gauge

__all__ = ["BlockMeasures", "ColumnMeasures", "Gauge"]
