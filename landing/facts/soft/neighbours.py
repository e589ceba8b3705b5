"""`sequence` and `near_duplicates`: rows held against those that sort next to them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing import shown
from landing.facts.soft.batch import BatchContext, Check, Note, Offence, View, key_names, offence, show_key
from landing.facts.soft.keys import Repeats, gather, with_message
from landing.facts.wording import count, names
from landing.manifest import Manifest

NEIGHBOURS = 20
"""How many rows before it, in the order of their text, a row is compared with. A popular value stays cheap."""


class Sequenced(Check):
    name = "sequence"

    def __init__(self, batch: BatchContext) -> None:
        super().__init__(batch)
        key = [*self.columns(self.manifest)]
        *self._per, self._counter = columns = [*map(self.manifest.column, key)]
        self._repeats = Repeats(batch, "sequence_repeats", key)
        batch.database.feed("create table runs as from stream", map(runs, batch.new_keys(columns)))
        if batch.own_bronze:
            batch.own_bronze.copy_runs(batch.database, columns)
            batch.database.run("insert into runs from matches")

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (*manifest.sequence.per, manifest.sequence.column) if manifest.sequence else ()

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        per = key_names(self._per)
        # Runs that start at the same number are ordered too, or chance would decide which of them a gap is next to.
        sql = f"""
            select *, if(part = {view.number}, line, below.line) as listed_line, ? as message from (
                select *, max({{'high': high, 'part': part, 'line': last_line}}) over (
                    {f"partition by {per}" if per else ""} order by low, part desc, line
                    rows between unbounded preceding and 1 preceding
                ) as below from runs where {view.visible}
            ) where low::hugeint > below.high::hugeint + 1 and {view.number} in (part, below.part)"""
        gaps = self.batch.database.read(
            f"select * exclude (line), listed_line as line from ({sql}) order by line, low",
            f"There is a gap in {self._counter.name} next to this row.",
        )
        yield from offence(gaps, note, lambda row: f"{view.part.place(row['line'])}, {self._say(row)}")
        yield from self._repeats.offences(view, note)

    def _say(self, row: dict[str, Any]) -> str:
        counter, first, last = self._counter, row["below"]["high"] + 1, row["low"] - 1
        size = last - first + 1  # Next to a small number, the size of the gap would give a long one away.
        values = count(size, "value is", "values are") if shown.is_a_count(size, 0) else "a million values or more are"
        missing = f"{values} missing"
        if counter.may_show(str(first), str(last)):
            missing = f"{first} is missing" if first == last else f"{first} to {last} are missing"
        where = f" where {names([c.name for c in self._per])} is {show_key(self._per, row)}" if self._per else ""
        return f"{counter.name}: {missing}{where}."

    def holds(self) -> str:
        return f"{self._counter.name} has no repeat in this delivery, and no gap in or beside it."


def runs(keys: pa.Table) -> pa.Table:
    """Return each stretch of numbers that go up by one, so that a healthy stream is a few rows however long it is."""
    *per, counter = keys.column_names[2:]
    keys = keys.sort_by([(name, "ascending") for name in (*per, counter)])
    starts = np.ones(len(keys), np.bool_)
    starts[1:] = np.diff(keys[counter].to_numpy()) != 1
    for name in per:
        starts[1:] |= pc.not_equal(keys[name][1:], keys[name][:-1]).to_numpy()
    first, last = keys.filter(starts), keys.filter(np.roll(starts, -1))
    ends = {"low": first[counter], "high": last[counter], "last_line": last["line"]}
    return pa.table({name: first[name] for name in ("part", "line", *per)} | ends)


class NearDuplicates(Check):
    name = "near_duplicates"

    def __init__(self, batch: BatchContext) -> None:
        super().__init__(batch)
        assert self.manifest.near_duplicates
        self._declared = declared = self.manifest.near_duplicates
        columns, same = [*map(self.manifest.column, self.columns(self.manifest))], len(declared.same)
        self._has_pairs = gather(batch, "near", columns, matched=same)
        if not self._has_pairs:
            return
        texts = [f"lower(strip_accents(trim(k{index})))" for index in range(same, len(columns))]
        alike = [f"jaro_winkler_similarity(a.texts[{n}], b.texts[{n}]) >= $1" for n in range(1, len(texts) + 1)]
        equal = [f"a.k{index} = b.k{index}" for index in range(same)]
        batch.database.run(
            f"""create table near_pairs as
            with ranked as materialized (
                select *, [{", ".join(texts)}] as texts, row_number() over (order by hash, texts, part, line) as rank
                from near
            ), pairs as (
                select list_sort([[a.part, a.line], [b.part, b.line]]) as pair
                from (select *, rank - step as wanted from ranked, range(1, {NEIGHBOURS + 1}) steps(step)) a
                join ranked b on b.rank = a.wanted where {" and ".join([*equal, *alike])}
            )
            select pair[2][1] as later_part, pair[2][2] as line, pair[1][1] as part, pair[1][2] as other_line
            from pairs""",
            declared.similarity,
        )

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (*manifest.near_duplicates.same, *manifest.near_duplicates.similar) if manifest.near_duplicates else ()

    @property
    def _likeness(self) -> str:
        return f"the same {names(self._declared.same)} and a similar {names(self._declared.similar)}"

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        if not self._has_pairs:
            return
        sql = f"""
            select distinct on (line) line, part as other_part, other_line from near_pairs
            where later_part = {view.number} and {view.earlier} order by line, part, other_line"""
        rows = with_message(self.batch, self.batch.database.read(sql), f"It has {self._likeness} as")
        yield from offence(rows, note, lambda row: f"{view.part.place(row['line'])}: {row['message']}")

    def holds(self) -> str:
        return f"No row of this delivery has {self._likeness} as an earlier one that sorts near it."
