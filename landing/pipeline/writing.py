"""What every command that writes does before and after its own work."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from landing.ledger import Ledger
from landing.pipeline.remake import remake
from landing.pipeline.run import Progress, Run
from landing.pipeline.workers import Workers

ABANDONED_AFTER = timedelta(days=1)


@contextmanager
def writing(ledger: Ledger, progress: Progress, workers: Workers) -> Iterator[Run]:
    """First finishes whatever an earlier run left undone, and last brings the derived files up to date."""
    run = Run(ledger, progress, workers)
    try:
        remake(run, ledger.finish)
        yield run
        _tidy(run)
    finally:
        progress.end()
        run.workers.close()
    run.outcome.head = ledger.state.head


def _tidy(run: Run) -> None:
    ledger = run.ledger
    while ledger.checkpoint_is_behind:
        from landing.pipeline.loads import write_loads

        remake(run, lambda: ledger.finish() - set(ledger.state.owed))
        ledger.store.sweep(ledger.clock() - ABANDONED_AFTER)
        write_loads(ledger)
        ledger.write_checkpoint()
        if not ledger.catch_up():  # Otherwise what was just written may have replaced something newer.
            break
