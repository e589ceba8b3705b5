"""Loading files with the fast path, and asking the plain reader for its opinion."""

import dataclasses

from landing.pipeline.sorting import Sorter

TOLERANT = {"max_bad_rows": "100%", "duplicates": "load"}


def agreed_rows(site):
    """How many rows were compared, which must be all of bronze and show no difference."""
    found = site.project.verify(depth="deep")
    assert (found.problems, found.pending) == ([], []), found
    assert found.rows_compared == sum(
        delivery.rows.bronze for delivery in site.project.status().deliveries if delivery.status == "accepted"
    )
    return found.rows_compared


def differences(site):
    """What only the second reader can see: every seal must be intact."""
    assert site.project.verify().ok
    problems = site.project.verify(depth="deep").problems
    assert {problem.path for problem in problems} == {str(path.relative_to(site.lake)) for path in site.files("bronze")}
    return [problem.message for problem in problems]


def misread(monkeypatch, **cells):
    """Make the fast reader give these cells, as if the file had held them as text."""
    sort = Sorter.sort

    def sort_wrongly(self, parse):
        block = parse()
        plain = {name: mask for name, mask in block.plain.items() if name not in cells}
        return sort(self, lambda: dataclasses.replace(block, cells=block.cells | cells, plain=plain))

    monkeypatch.setattr(Sorter, "sort", sort_wrongly)


def quoted(*rows):
    return "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
