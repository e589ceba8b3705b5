"""The columns that the soft facts need of a new delivery, in a Parquet file that lasts until it has been judged."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq

from landing.bronze.writer import Sink, write_rows
from landing.digests import CHUNK_BYTES
from landing.storage import Upload

GROUP_BYTES = 8 << 20


class ScratchWriter:
    """The file is read straight through and soon deleted, so it has no load columns, dictionaries or statistics."""

    def __init__(self, begin: Callable[[], Upload]) -> None:
        self._begin, self._sink = begin, Sink()
        self._buffer = pa.BufferedOutputStream(pa.PythonFile(self._sink, "w"), CHUNK_BYTES)
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.Table) -> None:
        self._waiting.append(rows.select([field.name for field in rows.schema if not pa.types.is_null(field.type)]))
        self._waiting_bytes += rows.get_total_buffer_size()
        if self._waiting_bytes >= GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        rows, self._waiting, self._waiting_bytes = pa.concat_tables(self._waiting), [], 0
        if self._writer is None:
            self._sink.upload = self._begin()
            self._writer = pq.ParquetWriter(
                self._buffer,
                rows.schema,
                compression="zstd",
                use_dictionary=False,
                write_statistics=False,
                column_encoding={"_source_line": "DELTA_BINARY_PACKED"},
                write_batch_size=8192,
            )
        write_rows(self._writer, rows)

    def show(self) -> None:
        """End the file, which needs at least an empty table, and make it readable at once."""
        if self._waiting:
            self._flush()
        assert self._writer
        assert self._sink.upload
        self._writer.close()
        self._buffer.flush()
        self._sink.upload.replace()

    def close(self) -> None:
        upload, self._sink.upload = self._sink.upload, None
        if self._writer:
            self._writer.is_open = False  # It may have failed half way, and then closing it would fail again.
        if upload:
            upload.close()
