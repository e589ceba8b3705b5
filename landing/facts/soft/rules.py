"""`rules`: the manifest's own SQL, over each row or over a whole delivery."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from difflib import get_close_matches

import pyarrow as pa

from landing import shown
from landing.facts.soft.batch import Check, Note, Offence, View, offence
from landing.facts.soft.sql import SQL_DECIMAL_DIGITS, Database, SqlFailed, for_sql
from landing.facts.wording import names
from landing.manifest import Manifest
from landing.manifest.checks import Rule
from landing.manifest.sensitive import sensitive_names, shown_sql, without_values


def _for_rules(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Like `for_sql`, but keep wide decimals as numbers. The cast fails on one that is too wide for DuckDB."""
    if pa.types.is_decimal(column.type):
        return column.cast(pa.decimal128(min(column.type.precision, SQL_DECIMAL_DIGITS), column.type.scale))
    return for_sql(column)


def _load(database: Database, tables: Iterable[pa.Table]) -> None:
    plain = (pa.table([*map(_for_rules, table.columns)], table.column_names) for table in tables)
    database.feed("create or replace table delivery as from stream", plain)


def _query(database: Database, rule: Rule) -> str:
    line = "" if rule.aggregate else ", _source_line as line"
    return f"(select {database.expression(rule.sql)} as holds{line} from delivery{' group by ()' * rule.aggregate})"


class Rules(Check):
    name = "rules"

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        sql = " ".join(rule.sql for rule in manifest.rules).replace('""', '"')
        declared = (column.name for column in manifest.columns)
        used = [name for name in declared if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE)]
        return [*used, "_source_line"]

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        try:
            _load(self.batch.database, view.part.read([*self.columns(self.manifest)]))
        except SqlFailed:
            is_vital = any(rule.severity == "block" for rule in self.manifest.rules)
            message = "The rules could not be worked out: they name a column whose values SQL cannot hold."
            yield Offence(message, 0, is_vital or None)
            return
        for rule in self.manifest.rules:
            blocks = None if rule.severity is None else rule.severity == "block"
            try:
                yield from self._of_rule(rule, note, blocks)
            except SqlFailed as error:
                message = f"{rule.name} could not be worked out for these rows ({error.kind} error)."
                yield Offence(f"{message} Make its SQL safe for any value, for example with try_cast.", 0, blocks)

    def _of_rule(self, rule: Rule, note: Note, blocks: bool | None) -> Iterator[Offence]:
        sql = shown_sql(rule.sql, sensitive_names(self.manifest))
        database, message = self.batch.database, f"{rule.name} is false: {' '.join(sql.split())}"
        broken = f"from {_query(database, rule)} where not holds"
        if not rule.aggregate:
            rows = database.read(f"select line, ? as message {broken} order by line", message)
            yield from offence(rows, note, lambda row: f"line {row['line']}: {message}", blocks)
        elif database.run(broken):
            yield Offence(f"For the delivery as a whole, {message}", 0, blocks)

    def holds(self) -> str:
        return f"Nothing breaks {names([rule.name for rule in self.manifest.rules])}."


def unusable_rules(manifest: Manifest, no_rows: pa.Table) -> Iterator[str]:
    """Yield why a rule cannot run. Each is tried on a table of no rows, so DuckDB's own words can be shown."""
    with closing(Database()) as database:
        try:
            _load(database, [no_rows.select([*Rules.columns(manifest)])])
        except SqlFailed:
            yield f"{manifest.place('rules')}, rules: they name a column whose type SQL cannot hold."
            return
        for index, rule in enumerate(manifest.rules):
            place = f"{manifest.place('rules', index, 'sql')}, rule {rule.name}"
            try:
                kind = database.run(f"describe select holds from {_query(database, rule)}")[0][1]
                database.run(f"from {_query(database, rule)}")
            except SqlFailed as error:
                yield f"{place}: {_remedy(error, rule, manifest)}"
            else:
                if kind != "BOOLEAN":
                    yield f"{place}: this gives {kind}, and a rule must be true or false."


def _remedy(failure: SqlFailed, rule: Rule, manifest: Manifest) -> str:
    error, columns = str(failure), [column.name for column in manifest.columns]
    is_sensitive = bool(sensitive_names(manifest))  # The rule may be about such a column and misspell it.
    if "GROUP BY" in error:
        if rule.aggregate:
            return "with `aggregate: true`, every column must be inside a function such as sum()."
        return "a rule over the whole delivery needs `aggregate: true`."
    if unknown := re.search('(?s)Referenced (?:column|table) "(.+?)" not found', error):
        is_bare = unknown[1].islower() and f'"{unknown[1]}"' not in rule.sql and shown.is_name(unknown[1])
        in_clear = not is_sensitive or is_bare or bool(get_close_matches(unknown[1], columns, cutoff=0.75))
        name = unknown[1] if in_clear else f'shaped "{shown.excerpt(unknown[1], in_clear=False)}"'
        return f"there is no column {name}. Text goes in single quotes, and an odd name in double ones."
    if is_sensitive and without_values(rule.sql, columns) != rule.sql:
        return f"it cannot be run ({failure.kind} error). For DuckDB's own words, try it without its quoted values."
    return error.partition("\n")[0]
