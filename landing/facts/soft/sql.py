"""DuckDB as the checks use it: no files, no network, little memory, and a private place to spill."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from landing.errors import StorageError

MEMORY_LIMIT = "400MB"
_RESULT_ROWS = 1 << 17
SQL_DECIMAL_DIGITS = 38


class SqlFailed(Exception):
    """A query failed for a reason of its own. The text is DuckDB's and may quote a cell."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.kind = type(error).__name__.removesuffix("Exception").removeprefix("Arrow")


def for_sql(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the column in a type that DuckDB holds without loss, and in which the same values are equal."""
    of = column.type
    if pa.types.is_decimal(of) and of.precision > SQL_DECIMAL_DIGITS:
        return column.cast(pa.string())
    if pa.types.is_timestamp(of) and of.unit == "ns":
        return column.cast(pa.timestamp("ns"))
    return column


class _Stream:
    """Tables that DuckDB pulls one at a time. It would hide an exception of theirs inside one of its own."""

    def __init__(self, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
        self._schema, self._tables = schema, tables
        self.error: BaseException | None = None

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for table in self._tables:
                yield from table.to_batches()
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()


class Database:
    def __init__(self, *, may_spill: bool = True) -> None:
        """Rows that came encrypted may not spill, since DuckDB encrypts its files only with a downloaded extension."""
        import duckdb

        pa.default_memory_pool().release_unused()  # DuckDB cannot use what Arrow has kept from converting.
        self._duckdb = duckdb
        self._spill = tempfile.TemporaryDirectory(prefix="landing-")
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
            "threads": min(pa.cpu_count(), 4),  # Each one needs memory of its own.
        }
        settings |= (
            {"memory_limit": MEMORY_LIMIT, "temp_directory": self._spill.name} if may_spill else {"temp_directory": ""}
        )
        self._connection = duckdb.connect(config=settings)
        self.run("set TimeZone = 'UTC'; set enable_progress_bar = false")
        self.run("set enable_external_access = false; set lock_configuration = true")

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def read(self, sql: str, *parameters: object) -> Iterator[pa.Table]:
        with self._explained():
            batches: Any = self._connection.sql(sql, params=parameters).to_arrow_reader(_RESULT_ROWS)
            for batch in batches:
                yield pa.Table.from_batches([batch])

    def schema(self, table: str) -> pa.Schema:
        with self._explained():
            return self._connection.sql(f"from {table} limit 0").to_arrow_table().schema

    def feed(self, sql: str, tables: Iterable[pa.Table]) -> None:
        """Run SQL that reads the tables once, as `stream`. If there are none, run nothing."""
        rest = iter(tables)
        with self._explained():
            first = [*islice(rest, 1)]
        if not first:
            return
        stream = _Stream(first[0].schema, chain(first, rest))
        with self._explained():
            self._connection.register("stream", stream)
        try:
            self.run(sql)
        finally:
            self._connection.unregister("stream")
        if stream.error:
            with self._explained():
                raise stream.error

    def expression(self, sql: str) -> str:
        """Return the text as one expression that can stand inside a query. Anything more is refused."""
        with self._explained():
            self._duckdb.SQLExpression(sql)
        return f"(\n{sql}\n)"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._duckdb.OutOfMemoryException, self._duckdb.IOException, pa.ArrowMemoryError):
            message = f"A check ran out of memory, or of room in {tempfile.gettempdir()}."
            raise StorageError(f"{message} Run it with more, or set TMPDIR to another folder.") from None
        except (self._duckdb.Error, pa.ArrowException) as error:
            raise SqlFailed(error) from None

    def close(self) -> None:
        self._connection.close()
        self._spill.cleanup()
