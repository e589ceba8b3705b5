"""Making published files again from raw, with the manifests and load columns that the ledger kept."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial

from landing import layout
from landing.bronze.existing import ExistingBronze
from landing.bronze.job import ConvertResult, Job
from landing.bronze.key_index import remove_key_indexes
from landing.bronze.table_writer import row_writer
from landing.bronze.tables.delta import DeltaTable
from landing.bronze.tables.folder import FolderTable
from landing.facts.catalogue import DELIVERY_FACTS
from landing.facts.inputs import FactInput
from landing.facts.wording import count
from landing.ledger import Delivery, Ledger, Output, Published, Rows, StagedFile, Transaction
from landing.ledger.records import Recounted
from landing.ledger.transaction import CommitConflict
from landing.pipeline.command import Command
from landing.pipeline.converter import Converter
from landing.pipeline.soft import SoftFacts
from landing.storage import holds

_WITHOUT_CHECKS = (
    "{} was made again without the rows that break `checks`, since a manifest that the lake has stored runs no code. "
    "Run `landing reload {} --by WHO --reason WHY` to list them again."
)


def rebuild(command: Command, sources: Iterable[str]) -> None:
    for source in sources:
        with command.outcome.isolating(source):
            command.ledger.publisher.finish()
            _rebuild_source(command, source)
    made = count(len(command.handled), "delivery", "deliveries")
    command.outcome.notices.append(f"Made the rows of {made} again from raw.")


def _rebuild_source(command: Command, source: str) -> None:
    """Make all of a source's files again, but for whole ones that must not change.

    Those are its exceptions, which tell of bronze as it was then, the files of a table, which forbids writing
    over them, and the empty files of purged deliveries, whose `native` types only raw could tell.
    """
    ledger, index = command.ledger, command.ledger.source(source)
    kept = (layout.EXCEPTIONS, *index.summary.tables)
    keys = [
        key
        for key, held in index.files()
        if not (key.startswith(kept) or index.delivery(held.delivery).status == "purged")
        or not holds(ledger.store, key, held.content)
    ]
    remove_key_indexes(ledger.store, source)  # They may have been read from a damaged file.
    rebuild_files(command, source, keys)


def rebuild_files(command: Command, source: str, keys: Iterable[str]) -> None:
    """Make these files again. A damaged raw copy is reported, and never used."""
    index = command.ledger.source(source)
    held = {key: index.published(key) for key in sorted(keys)}
    sizes = {key: 0 if each.vacant else index.delivery(each.delivery).size_bytes for key, each in held.items()}
    command.progress.begin(f"Rebuilding {source}", sum(sizes.values()))
    # Exceptions and Delta logs are made from bronze, so that has to be published first.
    later = [key for key in sizes if key.startswith(layout.EXCEPTIONS) or layout.is_delta_log(key)]
    for stage in (sorted(sizes.keys() - set(later)), later):
        for batch in command.batches(stage, sizes.__getitem__, lambda key: key):
            _rebuild_batch(command, source, batch)


def _rebuild_batch(command: Command, source: str, keys: Sequence[str]) -> None:
    ledger = command.ledger
    converted: dict[Job, ConvertResult] = {}
    for transaction in Transaction(ledger):
        with transaction:
            if transaction.was_swept:
                converted.clear()
            index = transaction.source(source)
            published = {key: index.published(key) for key in keys if not index.is_deleted(key)}
            jobs = {
                key: Job.as_judged(ledger, index.delivery(held.delivery), held.judged_in, key)
                for key, held in published.items()
                if not held.vacant
            }
            with closing(Converter(command)) as converter:
                converter.finish(transaction, jobs.values(), converted)
            logs, problems, notices, rebuilt = set(filter(layout.is_delta_log, keys)), [], [], []
            for key, held in published.items():
                if held.vacant and key not in logs:
                    FolderTable(transaction, layout.folder_of(key)).remove(key)
                elif held.vacant or converted[jobs[key]].error or index.published(key) != held:
                    continue  # It is a log, could not be read, or has just been written with its delivery's other file.
                elif notice := _recount(transaction, key, converted[jobs[key]], logs):
                    notices.append(notice)
                    rebuilt.append(held.delivery)
                elif problem := _add_rows(transaction, key, held, converted[jobs[key]], logs):
                    problems.append(problem)
                else:
                    rebuilt.append(held.delivery)
                    if key.startswith(layout.EXCEPTIONS) and jobs[key].manifest.tables[held.table].checks:
                        notices.append(_WITHOUT_CHECKS.format(key, source))
            for key in sorted(logs):
                DeltaTable(transaction, layout.table_of_log(key)).rebuild_log(key)
            if problems and ledger.catch_up():  # A purge or an erasure may have taken that raw copy meanwhile.
                raise CommitConflict
    command.outcome.problems += [problem for problem in problems if problem not in command.outcome.problems]
    command.outcome.notices += notices
    command.handled.update(rebuilt)


def _add_rows(
    transaction: Transaction, key: str, held: Published, converted: ConvertResult, logs: set[str]
) -> str | None:
    """Add a file of rows to the record, and to `logs` the Delta logs that must change with it. Return any problem."""
    result, folder = converted.tables[held.table], layout.folder_of(key)
    if result.read.raw_fault:
        return f"{key} cannot be made again: {result.read.raw_fault}. Restore the raw copy from a backup."
    if key.startswith(layout.EXCEPTIONS):
        if not (file := _exceptions(transaction.ledger, converted, key, held)):
            FolderTable(transaction, folder).remove(key)
            return None
    else:
        file = result.bronze if key.startswith(layout.BRONZE) else result.quarantine
        # Where reading stops early depends on the block size, so the rows of such a quarantine file may differ.
        if not file or (file.rows != held.rows and converted.job.keep_going):
            return f"{key} was left as it is: raw no longer gives its {held.rows:,} rows."
    _add_file(transaction, file, held, logs)
    return None


def _add_file(transaction: Transaction, file: StagedFile, held: Published, logs: set[str]) -> None:
    transaction.add(Output(file, held.delivery, held.judged_in, table=held.table))
    table = transaction.source(held.delivery.source).summary.tables.get(folder := layout.folder_of(file.key))
    # Delta's readers take the size from the log.
    if table and not table.is_iceberg and file.content.size_bytes != held.content.size_bytes:
        logs.update(DeltaTable(transaction, folder).logs_naming(file.key))


def _recount(transaction: Transaction, key: str, converted: ConvertResult, logs: set[str]) -> str | None:
    """If today's spellings take rows that format 1 had quarantined, record the new counts and files, and say so."""
    job, index = converted.job, transaction.source(converted.job.delivery.source)
    held = index.published(key)
    result, is_rows = converted.tables[held.table], not key.startswith(layout.EXCEPTIONS)
    if not (job.is_from_format_1 and is_rows and result.bronze):
        return None
    gained = (
        result.bronze.rows - held.rows if key.startswith(layout.BRONZE) else held.rows - result.read.rows_quarantined
    )
    delivery, judged = index.delivery(job.delivery), transaction.ledger.judgement(job.delivery, held.judged_in)
    is_latest = delivery.judged_in == held.judged_in
    has_fewer_bad_rows = is_latest and result.read.rows_quarantined < delivery.rows.quarantined
    if gained <= 0 and not has_fewer_bad_rows:
        return None
    in_bronze = result.bronze.rows if judged.status == "accepted" else 0
    erased = delivery.rows.erased
    rows = Rows(result.read.findings.rows_read + erased, in_bronze, result.read.rows_quarantined, erased=erased)
    transaction.add(Recounted(job.delivery, held.judged_in, rows))
    for own_key in {key, *delivery.keys}:
        if (own := index.published(own_key)).judged_in != held.judged_in or own_key.startswith(layout.EXCEPTIONS):
            continue
        if file := result.bronze if own_key == result.bronze.key else result.quarantine:
            _add_file(transaction, file, own, logs)
        else:
            FolderTable(transaction, layout.folder_of(own_key)).remove(own_key)
    counts = f"{rows.bronze:,} in bronze and {rows.quarantined:,} quarantined"
    return f"{job.delivery}: this release can read rows that an earlier one set aside. It now has {counts}."


def _exceptions(ledger: Ledger, converted: ConvertResult, key: str, held: Published) -> StagedFile | None:
    """Hold a delivery against what bronze had when it was judged, as far as bronze still has that."""
    job, result = converted.job, converted.tables[held.table]
    manifest, source = job.manifest.tables[held.table], job.delivery.source

    def was_there(other: Delivery) -> bool:
        """Deliveries of one record were judged in the order of their names."""
        return (other.accepted_in, other.id) < (held.judged_in, job.delivery)

    manifests = {source: job.manifest}
    for parent in set(manifest.parents) - {source}:
        if used := [d for first, d in ledger.source(parent).summary.accepted_manifests if first <= held.judged_in]:
            manifests[parent] = ledger.manifests.get(parent, used[-1])
    soft = SoftFacts(manifests, source, [converted], ledger.store, partial(ExistingBronze, ledger, counts=was_there))
    with closing(soft), closing(row_writer(job, key, ledger.store.begin)) as writer:
        comparison = soft.compare(held.table, job.delivery, (), writer)
        delivery = FactInput(manifest, job.delivery.file, job.loaded_at, job.size_bytes, None, result.read, comparison)
        for spec in DELIVERY_FACTS:
            if spec.soft_check and spec.is_declared(manifest):
                spec.function(delivery)
        return writer.stage() if writer.has_schema else None
