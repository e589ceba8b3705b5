"""Making published files again from raw, with the manifests and load columns that the ledger kept."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress

from landing.ledger import Output, Overtaken
from landing.pipeline.job import Job
from landing.pipeline.run import Run, batches
from landing.pipeline.workbench import Workbench


def rebuild(run: Run, sources: Collection[str]) -> None:
    """Every published file of these sources, or of all."""

    def keys() -> Iterator[str]:
        published = run.ledger.state.published
        return (key for key, held in published.items() if not sources or held.delivery.source in sources)

    remake(run, keys)


def remake(run: Run, wanted: Callable[[], Iterable[str]]) -> None:
    """`wanted` gives the keys, and is asked again after each lost race. A damaged raw copy is reported, never used."""
    done: set[str] = set()
    with closing(Workbench(run)) as workbench:
        while True:
            with suppress(Overtaken):
                return _remake_all(run, sorted(set(wanted()) - done), workbench, done)


def _remake_all(run: Run, keys: list[str], workbench: Workbench, done: set[str]) -> None:
    state = run.ledger.state

    def size_bytes(key: str) -> int:
        held = state.published[key]
        return 0 if held.vacant else state.delivery(held.delivery).raw.content.size_bytes

    if keys:
        run.progress.begin("Rebuilding", sum(map(size_bytes, keys)))
    for batch in batches(keys, size_bytes, lambda key: state.published[key].delivery):
        problems = {key: problem for key in batch if (problem := _remake(run, key, workbench))}
        workbench.commit()
        done.update(batch)
        for problem in problems.values():
            run.tell(run.outcome.problems, problem)
        run.handled.update(state.published[key].delivery for key in batch if key not in problems)


def _remake(run: Run, key: str, workbench: Workbench) -> str | None:
    held = run.ledger.state.published[key]
    if held.vacant:
        workbench.vacate(key)
        return None
    converted = workbench.convert(Job.as_judged(run.ledger, held.delivery, held.judged_in, key))
    if fault := converted.reading.raw_fault:
        return f"{key} cannot be made again: {converted.job.raw.path} {fault}. Restore that from a backup."
    file = converted.bronze if key.startswith("bronze/") else converted.quarantine
    # Where reading stops early depends on the block size, so the rows of such a quarantine file may differ.
    if file is None or (file.rows != held.rows and converted.job.keep_going):
        return f"{key} was left as it is: its raw copy no longer gives the {held.rows:,} rows that were recorded."
    run.ledger.draft(Output(file, held.delivery, held.judged_in))
    return None
