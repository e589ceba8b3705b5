"""Casts text cells to typed values. A cell is typed exactly or it is bad, whatever its neighbours hold."""

from landing.bronze.casts.causes import explain
from landing.bronze.casts.cells import Cells
from landing.bronze.casts.typed import Typed, are_bare_integers, arrow_type, cast, cast_encoded, cast_together

__all__ = ["Cells", "Typed", "are_bare_integers", "arrow_type", "cast", "cast_encoded", "cast_together", "explain"]
