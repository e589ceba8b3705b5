"""A trend as shapes to draw and as a sentence that says the same. Shapes are only numbers, in a box of 100 by 100."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import TypeVar

from landing.report.history import Json
from landing.report.terms import MEASURES

_T = TypeVar("_T")
_MOST_BARS = 100
_LINE_STEPS = 200
_MOST_MARKS = 31
_WORST_FIRST = ("rejected", "missing", "warn")


@dataclass(frozen=True)
class Chart:
    title: str
    summary: str
    top: str = ""
    shape: str = ""
    path: str = ""


def figure(value: float | None) -> str:
    """Never 0 for a share that is only small."""
    if value is None:
        return ""
    if value >= 100 or value == int(value):
        return f"{value:,.0f}"
    return "under 0.01" if value < 0.01 else f"{value:.2f}" if value < 1 else f"{value:.1f}"


def charts(points: Sequence[Json]) -> list[Chart]:
    return [_chart(title, [point[key] for point in points]) for key, title in MEASURES.items()]


def _chart(title: str, values: Sequence[float | None]) -> Chart:
    known = [value for value in values if value is not None]
    if not (top := max(known, default=0)):
        return Chart(title, "None throughout." if known else "Not measured.")
    figures = (("Lowest", min(known)), ("median", median_low(known)), ("highest", top), ("latest", known[-1]))
    summary = ", ".join(f"{name} {figure(value)}" for name, value in figures) + "."
    heights = [value and max(100 * value / top, 2) for value in values]  # The least that can be told from none.
    shape, draw = ("bars", _bars) if len(values) <= _MOST_BARS else ("curve", _curve)
    return Chart(title, summary, figure(top), shape, "".join(draw(heights)))


def _bars(heights: Sequence[float | None]) -> Iterator[str]:
    step = 100 / len(heights)
    width = min(0.7 * step, 8)
    for at, height in enumerate(heights):
        if height:
            yield f"M{(at + 0.5) * step - width / 2:.2f} 100v-{height:.1f}h{width:.2f}V100z"


def _curve(heights: Sequence[float | None]) -> Iterator[str]:
    """Through the lowest and highest of each step, since a mean would hide one bad day among years."""
    pen = "M"
    for middle, part in _steps(heights, _LINE_STEPS):
        known = [height for height in part if height is not None]
        for height in sorted({min(known), max(known)}) if known else ():
            yield f"{pen}{middle:.1f} {100 - height:.0f}h0"  # With h0, a point between two gaps is still a dot.
            pen = "L"
        pen = "L" if known else "M"


def marks(points: Sequence[Json]) -> list[tuple[str, str]]:
    """Where along the chart, in percent, a point needs a sign. Of those that would overlap, the worst is kept."""
    found = []
    for middle, part in _steps(points, _MOST_MARKS):
        states = {point["state"] for point in part}
        found += [(f"{middle:.1f}", state) for state in _WORST_FIRST if state in states][:1]
    return found


def _steps(items: Sequence[_T], most: int) -> Iterator[tuple[float, Sequence[_T]]]:
    steps = min(most, len(items))
    for step in range(steps):
        start, end = step * len(items) // steps, (step + 1) * len(items) // steps
        yield 50 * (start + end) / len(items), items[start:end]
