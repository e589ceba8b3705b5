"""Casts text cells to typed values. A cell is typed exactly or it is bad, whatever its neighbours hold."""

from landing.bronze.casts.causes import explain
from landing.bronze.casts.typed import Typed, arrow_type, cast, cast_encoded, cast_together

__all__ = ["Typed", "arrow_type", "cast", "cast_encoded", "cast_together", "explain"]
