"""The loop that every change to bronze goes through: plan, draft a batch, commit, and after a lost race plan again."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from landing.ledger import Overtaken
from landing.pipeline.run import Run

if TYPE_CHECKING:
    from landing.pipeline.workbench import Workbench

T = TypeVar("T")


def work_through(
    run: Run,
    plan: Callable[[], Sequence[list[T]]],
    drafter: Callable[["Workbench"], Callable[[list[T]], None]],
    committed: Callable[[list[T]], None],
) -> None:
    """`plan` gives the batches still to do, and `drafter` the function that drafts one, for the ledger as it stands."""
    if not (batches := plan()):
        return
    from landing.pipeline.workbench import Workbench  # Only now, so that an idle run never imports pyarrow.

    with closing(Workbench(run)) as workbench:
        while batches:
            with suppress(Overtaken):
                workbench.start_draft()
                draft = drafter(workbench)
                for batch in batches:
                    draft(batch)
                    workbench.commit()
                    committed(batch)
                return
            batches = plan()
