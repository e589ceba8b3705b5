"""Searching what a file holds besides its records: the rest of a zip or a workbook, and a Parquet file's notes."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from landing.privacy.sought import Sought, may_hold
from landing.readers import OpenFile, Unacceptable
from landing.readers.containers import CONTAINERS, containers_around, seekable
from landing.readers.containers.archives import choose_members, is_folder_or_metadata, read_zip_entry
from landing.readers.containers.member import refusing_damage


def search_wrappings(file: OpenFile, sought: Sequence[Sought], *, is_in_records: bool) -> str:
    """Return where else the file may have the value, or nothing. `is_in_records` says that some record has it."""
    form, is_telling = file.manifest.format, any(each.is_distinctive for each in sought)

    def has_it(texts: Iterable[str]) -> bool:
        spelled = [each for each in sought if each.has_one_spelling]
        return is_telling and any(all(each.is_a_word_of(text) for each in spelled) for text in texts)

    with suppress(Unacceptable, zipfile.BadZipFile, NotImplementedError, RuntimeError, pa.ArrowException):
        if containers_around(file) == [CONTAINERS[".zip"]]:
            with zipfile.ZipFile(file.stream) as archive:
                read = archive.infolist()[choose_members(archive.namelist(), form, "zip")[0]]
                rest = [e for e in archive.infolist() if e is not read and not is_folder_or_metadata(e.filename)]
                if _any_may_hold(archive, rest, sought, form.encoding):
                    return "another file in the zip may hold the value"
                names = (name.rpartition(".")[0] for name in archive.namelist())
                if has_it([archive.comment.decode(errors="replace"), *names, *archive.namelist()]):
                    return "the zip has the value in its comment or in a member's name"
        file.stream.seek(0)
        if form.type == "xlsx" and is_telling and not is_in_records:
            with seekable(file) as stream, zipfile.ZipFile(stream) as book:
                parts = [entry for entry in book.infolist() if entry.filename.endswith((".xml", ".rels"))]
                if _any_may_hold(book, parts, sought, form.encoding):
                    return "the workbook has the value outside the records that are read"
        if form.type == "parquet" and is_telling:
            with seekable(file) as stream:
                parquet = pq.ParquetFile(pa.PythonFile(stream, "r"), pre_buffer=False)
                notes = (note.decode(errors="replace") for note in (parquet.metadata.metadata or {}).values())
                if has_it(notes) or (not is_in_records and has_it(_categories(parquet))):
                    return "the Parquet file has the value in its metadata, or as a category that no record has"
        return ""
    return "a part of it cannot be read, and may hold the value"


def _any_may_hold(
    archive: zipfile.ZipFile, entries: Iterable[zipfile.ZipInfo], sought: Sequence[Sought], encoding: str
) -> bool:
    return any(may_hold(refusing_damage(read_zip_entry(archive, entry)), sought, encoding) for entry in entries)


def _categories(parquet: pq.ParquetFile) -> Iterator[str]:
    """pandas writes every category of a column, also those that no row has. A rewrite drops them."""
    names = [field.name for field in parquet.schema_arrow if pa.types.is_dictionary(field.type)]
    for group in range(parquet.num_row_groups if names else 0):
        for column in parquet.read_row_group(group, names, use_threads=False).columns:
            yield from ("\n".join(map(str, chunk.dictionary.to_pylist())) for chunk in column.chunks)
