"""Lists a workbook's sheets, and loads what their cells share: strings, number formats and the date system."""

from collections import deque
from collections.abc import Generator, Iterator
from typing import IO, NamedTuple

from landing import shown
from landing.manifest import fold
from landing.readers.base import OpenFile, Unacceptable
from landing.readers.refusals import damaged
from landing.readers.xlsx.package import Attributes, Package
from landing.readers.xlsx.rows import Merge, Row, RowReader
from landing.readers.xlsx.strings import SharedStrings
from landing.readers.xlsx.styles import read_styles
from landing.readers.xlsx.values import Values

_TRUE = ("1", "true")


class Sheet(NamedTuple):
    name: str
    part: str


class Workbook:
    def __init__(self, package: Package, spilled: IO[bytes], file: OpenFile) -> None:
        self._package, self._file = package, file
        part = package.workbook_part()
        relations = package.relations(part)
        self._sheets: list[Sheet] = []
        self._merges: dict[Sheet, list[Merge]] = {}
        settings: Attributes = {}
        for name, attributes in package.elements(part, "sheet", "workbookPr", "calcPr"):
            if name != "sheet":
                settings |= attributes
            elif (relation_id := _relation_id(attributes)) == "":
                continue  # A macro module from an old workbook is listed as a sheet, but has no part.
            elif relation_id is None or (relation := relations.get(relation_id)) is None:
                raise damaged("The workbook")
            elif relation.kind == "worksheet":
                self._sheets.append(Sheet(attributes.get("name", ""), relation.part))
        if len({sheet.part.lower() for sheet in self._sheets}) < len(self._sheets):
            raise damaged("The workbook")
        parts = dict(relations.values())
        strings = SharedStrings(spilled, file)
        if "sharedStrings" in parts:
            strings.load(package, parts["sharedStrings"])
        styles = read_styles(package, parts["styles"]) if "styles" in parts else {}
        self._values = Values(strings, styles, from_1904=settings.get("date1904") in _TRUE)
        self._is_uncalculated = settings.get("fullCalcOnLoad") in _TRUE
        self.lacks_results = False
        """Whether it asks to be calculated when opened, and all formulas hold 0. It is set once `rows` has ended."""

    def chosen_sheet(self) -> Sheet:
        """Return the sheet that `format.sheet` names, or else the only one with cells. Refuse if there are several."""
        if not self._sheets:
            raise Unacceptable("readable", "The file has no sheet of cells. Ask the supplier to send it again.")
        if wanted := self._file.manifest.format.sheet:
            return self._named(wanted)
        if len(filled := self.filled_sheets()) > 1:
            names = shown.names([sheet.name for sheet in filled])
            message = f"The workbook has cells on the sheets {names}. Name the one to read in `format.sheet`."
            raise Unacceptable("readable", message)
        return (filled or self._sheets)[0]

    def filled_sheets(self) -> list[Sheet]:
        """Return the sheets that have cells. An only sheet is not looked into."""
        return [sheet for sheet in self._sheets if len(self._sheets) == 1 or any(self.rows_without_warnings(sheet))]

    def described(self, sheet: Sheet) -> str:
        """Name the sheet by its position, for the `header` fact."""
        return f"sheet {self._sheets.index(sheet) + 1} of {len(self._sheets)}"

    def rows(self, sheet: Sheet) -> Iterator[Row]:
        """Yield the sheet's rows that are not blank, and warn if its formulas may never have been calculated."""
        reader = RowReader(self._values, self._file)
        yield from reader.read(self._package, sheet.part)
        self._merges[sheet] = reader.merges
        self.lacks_results = self._is_uncalculated and not reader.has_results
        if self._is_uncalculated and reader.first_zero_formula:
            self._file.layout.warnings.append(
                f"The formula in {reader.first_zero_formula} may never have been calculated: the workbook asks to be "
                "calculated when opened, and holds a stand-in there. Ask the supplier to send values."
            )

    def merges(self, sheet: Sheet) -> list[Merge]:
        """Return the sheet's merged cells. They are listed after its rows, so it is read unless it has been."""
        if sheet not in self._merges:
            reader = RowReader(self._values, self._file)
            deque(reader.read(self._package, sheet.part), 0)
            self._merges[sheet] = reader.merges
        return self._merges[sheet]

    def rows_without_warnings(self, sheet: Sheet) -> Generator[Row]:
        return RowReader(self._values, self._file).read(self._package, sheet.part)

    def _named(self, wanted: str) -> Sheet:
        found = [sheet for sheet in self._sheets if sheet.name == wanted]
        found = found or [sheet for sheet in self._sheets if fold(sheet.name) == fold(wanted)]
        if len(found) != 1:
            names = shown.names([sheet.name for sheet in self._sheets])
            raise Unacceptable(
                "readable", f"The workbook has the sheets {names}. `format.sheet` must name one of them."
            )
        return found[0]


def _relation_id(attributes: Attributes) -> str | None:
    return next((value for name, value in attributes.items() if name.endswith(":id")), None)
