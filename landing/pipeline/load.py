"""Loading: from raw to bronze. `load_batch` is the whole path, for a run and for a decision alike."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from landing import layout
from landing.bronze.job import ConvertResult, Job
from landing.bronze.tables import Tables
from landing.errors import LandingError
from landing.ledger import Delivery, Judged, Ledger, Replaced, Transaction
from landing.pipeline.batch_judge import BatchJudge, Judgement
from landing.pipeline.command import Command
from landing.pipeline.converter import Converter
from landing.pipeline.judge import business_date
from landing.pipeline.plan import LoadPlan, LoadRequest, plan_load
from landing.raw.control_check import ControlCheck
from landing.raw.set_check import control_check


class Loaded(NamedTuple):
    event: Judged
    rows_changed: int
    """For a reload, how many rows differ from those that were in bronze."""


def load(command: Command, request: LoadRequest, deliveries: Sequence[Delivery]) -> list[Loaded]:
    """Judge these deliveries in order, a batch to a ledger record. No batch has two versions of one file."""
    if deliveries:
        label = f"{request.decision.action.capitalize()}ing" if request.decision else "Loading"
        command.progress.begin(f"{label} {request.source}", sum(delivery.size_bytes for delivery in deliveries))
    batches = [*command.batches(deliveries, lambda d: d.size_bytes, lambda d: request.manifest.identity_of(d.id.file))]
    loaded: list[Loaded] = []
    with closing(Converter(command)) as converter:
        for batch, following in pairwise([*batches, []]):
            while batch:
                done, batch = load_batch(command, request, batch, converter, following)
                loaded += done
    return loaded


def load_batch(
    command: Command, request: LoadRequest, batch: list[Delivery], converter: Converter, following: list[Delivery]
) -> tuple[list[Loaded], list[Delivery]]:
    """Return what was judged, and the deliveries that have to wait for the next record."""
    ledger, decision = command.ledger, request.decision
    controls = control_check(ledger.store, request.manifest)
    converted: dict[Job, ConvertResult] = {}  # This outlives a lost race, so that no file is read twice.
    for transaction in Transaction(ledger):
        with transaction, ExitStack() as cleanup:
            if transaction.was_swept:
                converted.clear()
                converter.close()
            index, tables = transaction.source(request.source), Tables(transaction, request.source)

            # 1. Plan: the control file, the other versions, and where the rows would go.
            deliveries = [now for chosen in batch if request.wants(chosen, now := index.delivery(chosen.id))]
            plans = [plan_load(ledger, request, delivery, controls, tables) for delivery in deliveries]

            # 2. Convert: read, type and validate each file, and stage its rows out of readers' sight.
            if converter.start(plan.job for plan in plans if plan.job and plan.job not in converted):
                converter.start(_likely_jobs(ledger, request, following, controls, tables))
            plans = _convert(converter, transaction, plans, converted)

            # Where versions go by their business date, only now is it known which they are.
            put_off: list[Delivery] = []
            if request.versions.go_by_day:
                deliveries, put_off = _one_for_each_day(request, plans, converted)
                plans = [plan_load(ledger, request, delivery, controls, tables) for delivery in deliveries]
                plans = _convert(converter, transaction, plans, converted)

            # 3. Judge each delivery, and 4. add the verdict to the record, so that the next is judged with it.
            judge = cleanup.enter_context(closing(BatchJudge(transaction, request, plans, converted)))
            judgements = []
            for plan in plans:
                judgements.append(judgement := judge.judge(plan))
                if decision is None or (judgement.event.status == "accepted" and not decision.dry_run):
                    _add_to_record(transaction, tables, request, judgement)
                    judge.note(judgement)
            judge.write_measures()
            tables.finish()
            # 5. Commit: leaving the block writes the record and publishes the files, or goes round again.
    return [
        Loaded(each.event, sum(result.rows_changed for result in each.results.values())) for each in judgements
    ], put_off


def _likely_jobs(
    ledger: Ledger, request: LoadRequest, following: list[Delivery], controls: ControlCheck, tables: Tables
) -> Iterator[Job]:
    """Yield the jobs that the next batch has as things stand. One is used only if that batch's own plan asks for it."""
    if not (request.decision or request.versions.go_by_day):
        with suppress(LandingError):  # That batch will meet it again, once this one is recorded.
            plans = (plan_load(ledger, request, each, controls, tables) for each in following if not each.judged_in)
            yield from (plan.job for plan in plans if plan.job)


def _convert(
    converter: Converter, transaction: Transaction, plans: list[LoadPlan], converted: dict[Job, ConvertResult]
) -> list[LoadPlan]:
    """Convert what the plans ask for, and return those that no fault of the program has stopped."""
    converter.finish(transaction, [plan.job for plan in plans if plan.job], converted)
    return [plan for plan in plans if not (plan.job and converted[plan.job].error)]


def _one_for_each_day(
    request: LoadRequest, plans: list[LoadPlan], converted: dict[Job, ConvertResult]
) -> tuple[list[Delivery], list[Delivery]]:
    """Note each business date. Return the first delivery of each day, and the rest: a record has one version of any."""
    first: dict[object, Delivery] = {}
    for plan in plans:
        if plan.job:
            day = plan.day_of(business_date(plan.manifest, plan.delivery.id.file, converted[plan.job].tables))
            request.versions.note_day(plan.delivery.id, day)
        first.setdefault(plan.delivery.id if plan.acceptance else request.versions.slot(plan.delivery), plan.delivery)
    chosen = {delivery.id for delivery in first.values()}
    return [*first.values()], [plan.delivery for plan in plans if plan.delivery.id not in chosen]


def _add_to_record(transaction: Transaction, tables: Tables, request: LoadRequest, judgement: Judgement) -> None:
    """Add the verdict, and the files that it puts in or takes out."""
    manifest, id, status = request.manifest, judgement.event.delivery, judgement.event.status
    standing, is_accepted = judgement.plan.succession, status == "accepted"
    leaving = [other.id for other in (*standing.replaces, *standing.closes)] if is_accepted else []
    transaction.ledger.manifests.keep(manifest)
    if request.decision:
        transaction.add(request.decision.on(id))
    transaction.add(judgement.event)
    for other in leaving:
        transaction.add(Replaced(other, id))
    if standing.outranked_by:
        transaction.add(Replaced(id, standing.outranked_by.id))
    index = transaction.source(id.source)
    for key in [key for each in (id, *leaving) for key in index.delivery(each).keys]:
        is_outdated = key.startswith(layout.EXCEPTIONS) or (
            key.startswith(layout.QUARANTINE) and index.published(key).delivery == id
        )
        if is_outdated and index.published(key).table not in manifest.tables:  # An earlier manifest had other tables.
            tables.remove(key)
    for table, result in judgement.results.items():
        put = partial(tables.put, manifest=manifest, table=table)
        bronze = layout.bronze_folder(id.source, manifest.major, table)
        exceptions = layout.exceptions_folder(id.source, table)
        put(id, layout.quarantine_folder(id.source, table), None if status == "skipped" else result.quarantine)
        put(id, exceptions, judgement.exceptions.get(table) if is_accepted else None)
        if is_accepted:
            put(id, bronze, result.bronze)
        for other in leaving:
            put(other, bronze, None)
            put(other, exceptions, None)
