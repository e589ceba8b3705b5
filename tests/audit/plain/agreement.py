"""Loads files with the loader, right or made wrong, and asks the plain reader for its opinion.

Only this module reaches into the loader.
"""

import dataclasses
from collections import Counter
from functools import partial

from landing.audit.plain.record import Raw
from landing.audit.plain.verdicts import Judge
from landing.bronze import convert
from landing.bronze.validate import RowValidator
from landing.manifest import Column
from landing.readers import BrokenRow

TOLERANT = {"max_bad_rows": "100%", "duplicates": "load"}


def agreed_rows(site):
    """How many rows were compared, which must be all of bronze and show no difference."""
    found = site.project.verify(depth="deep")
    assert (found.problems, found.pending) == ([], []), found
    assert found.rows_compared == sum(
        delivery.rows.bronze for delivery in site.project.status().deliveries if delivery.status == "accepted"
    )
    return found.rows_compared


def raw_of(site, file="feed/a.csv"):
    return Raw(partial(open, site.inbox / file, "rb"), file, site.project.manifests()[file.partition("/")[0]])


def agreed_verdicts(site):
    """How many records of the accepted deliveries are GOOD, BAD or EITHER. The loader must agree on each."""
    agreed_rows(site)
    counts, manifests = Counter(), site.project.manifests()
    for delivery in site.project.status().deliveries:
        if delivery.status == "accepted":
            file = delivery.file
            judge = Judge(Raw(partial(open, site.inbox / file, "rb"), file, manifests[file.partition("/")[0]]))
            found = Counter(judge.verdict(record).name for record in judge.records())
            assert found["BAD"] <= delivery.rows.quarantined <= found["BAD"] + found["EITHER"], (file, found)
            counts += found
    return counts


def differences(site):
    """What only the second reader can see: every seal must be intact."""
    assert site.project.verify().ok
    problems = site.project.verify(depth="deep").problems
    assert {problem.path for problem in problems} == {str(path.relative_to(site.lake)) for path in site.files("bronze")}
    return [problem.message for problem in problems]


def misread(monkeypatch, **cells):
    """Make the fast reader give these cells, as if the file had held them as text."""
    sort = RowValidator.validate

    def sort_wrongly(self, block, typed=None):
        plain = {name: mask for name, mask in block.plain.items() if name not in cells}
        return sort(self, dataclasses.replace(block, cells=block.cells | cells, plain=plain))

    monkeypatch.setattr(RowValidator, "validate", sort_wrongly)


def quarantine_the_first_row(monkeypatch):
    """Make the loader take the first row of each block for one that does not split."""
    sort = RowValidator.validate

    def sort_wrongly(self, block, typed=None):
        rest = {
            key: {name: array[1:] for name, array in getattr(block, key).items()}
            for key in ("cells", "plain", "extras")
        }
        broken = sorted([*block.broken, BrokenRow(int(block.lines[0]), block.texts([0])[0], "For no reason.")])
        changed = {"lines": block.lines[1:], "texts": lambda at: block.texts([n + 1 for n in at]), "broken": broken}
        return sort(self, dataclasses.replace(block, **rest, **changed))

    monkeypatch.setattr(RowValidator, "validate", sort_wrongly)


def sort_under(monkeypatch, change):
    """Make the loader type and check rows under `change(manifest)`, though it records the manifest as it is."""
    start = RowValidator.__init__
    monkeypatch.setattr(RowValidator, "__init__", lambda self, manifest, *rest: start(self, change(manifest), *rest))


def skip_constraint(monkeypatch, key):
    """Make the loader pass over one constraint, in every column."""

    def without_it(manifest):
        columns = (column.model_copy(update={key: Column.model_fields[key].default}) for column in manifest.columns)
        return manifest.model_copy(update={"columns": tuple(columns)})

    sort_under(monkeypatch, without_it)


def stop_early(monkeypatch):
    """Make the loader read small blocks, and give up on a rejected file after a few bad rows."""
    monkeypatch.setattr("landing.bronze.readings.BLOCK_BYTES", 1024)
    monkeypatch.setattr(convert, "STOP_AT_BAD_ROWS", 5)


def quoted(*rows):
    return "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
