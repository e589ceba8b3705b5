"""Making published files again from raw, with the manifests and load columns that the ledger kept."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from landing.facts.wording import count
from landing.ledger import Ledger, Output, Parked, Tabled
from landing.pipeline.job import Converted, Job
from landing.pipeline.run import Run
from landing.pipeline.work import work_through

if TYPE_CHECKING:
    from landing.pipeline.workbench import Workbench


def rebuild(run: Run, sources: Collection[str]) -> None:
    """Every published file of these sources, or of all. Intact exceptions stay: they tell of bronze as it was then."""

    def keys() -> Iterator[str]:
        for key, held in run.ledger.state.published.items():
            is_chosen = not sources or held.delivery.source in sources
            if is_chosen and not (key.startswith("exceptions/") and run.ledger.holds(key, held.content)):
                yield key

    remake(run, keys)
    run.outcome.notices.append(f"Made the rows of {count(len(run.handled), 'delivery', 'deliveries')} again from raw.")


def remake(run: Run, wanted: Callable[[], Iterable[str]]) -> None:
    """`wanted` gives the keys, and is asked again after each lost race. A damaged raw copy is reported, never used."""
    ledger = run.ledger
    done: set[str] = set()

    def size_bytes(key: str) -> int:
        held = ledger.state.published[key]
        return 0 if held.vacant else ledger.state.delivery(held.delivery).raw.content.size_bytes

    def plan() -> list[list[str]]:
        if keys := sorted(_with_logs(ledger, set(wanted())) - done):
            run.progress.begin("Rebuilding", sum(map(size_bytes, keys)))
        # Exceptions and Delta logs are made from bronze, so that has to be published first.
        stages = (
            [key for key in keys if (key.startswith("exceptions/") or _is_log(key)) == last] for last in (False, True)
        )
        return [batch for stage in stages for batch in run.batches(stage, size_bytes, lambda key: key)]

    work_through(run, plan, lambda workbench: partial(_draft, run, workbench), done.update)


def _is_log(key: str) -> bool:
    return "/_delta_log/" in key


def _with_logs(ledger: Ledger, keys: set[str]) -> set[str]:
    """A Delta log gives its files' sizes, and another release may make a file again in another size."""
    logs = tuple({f"{key.rpartition('/')[0]}/_delta_log/" for key in keys})
    return keys | {key for key in ledger.state.published if key.startswith(logs)} if keys else keys


def _draft(run: Run, workbench: "Workbench", keys: list[str]) -> None:
    ledger = run.ledger
    published = {key: ledger.state.published[key] for key in keys}
    jobs = {key: Job.as_judged(ledger, p.delivery, p.judged_in, key) for key, p in published.items() if not p.vacant}
    results = workbench.convert([*jobs.values()])
    for key, held in published.items():
        if _is_log(key):
            events = ledger.record(held.judged_in).events
            [event] = (event for event in events if isinstance(event, Tabled) and key.startswith(event.folder))
            workbench.draft_log(event, key, held.delivery, held.judged_in)
            continue
        if held.vacant:
            workbench.vacate(key)
            continue
        converted = results[jobs[key]]
        if fault := converted.reading.raw_fault:
            run.tell(run.outcome.problems, f"{key} cannot be made again: {converted.job.raw.path} {fault}.")
        elif key.startswith("exceptions/"):
            if file := _exceptions(ledger, converted, held.judged_in):
                workbench.hold(file)
                ledger.draft(Output(file, held.delivery, held.judged_in))
            else:
                workbench.vacate(key)
        # Where reading stops early depends on the block size, so the rows of such a quarantine file may differ.
        elif (file := converted.file_at(key)) and (file.rows == held.rows or not converted.job.keep_going):
            ledger.draft(Output(file, held.delivery, held.judged_in))
            run.handled.add(held.delivery)
        else:
            run.tell(run.outcome.problems, f"{key} was left as it is: raw no longer gives its {held.rows:,} rows.")


def _exceptions(ledger: Ledger, converted: Converted, judged_in: int) -> Parked | None:
    """Against what bronze held when the delivery was judged, as far as it still does."""
    from landing.facts.soft import Scene, SoftFacts
    from landing.pipeline.comparison import compare, new_part, parts_in_bronze

    manifest, then = converted.job.manifest, ledger.state_while(lambda record: record.number <= judged_in)
    used = {source: state.accepted_under for source, state in then.sources.items() if state.accepted_under}
    manifests = {source: ledger.manifest(source, digest) for source, digest in used.items()}
    in_bronze = partial(parts_in_bronze, ledger, then, manifests)
    part = new_part(converted, then.delivery(converted.job.delivery).business_date, ledger.store)
    with closing(SoftFacts(Scene(manifest, [part], manifests, in_bronze))) as soft:
        return compare(soft, converted, [], ledger.store.begin).exceptions
