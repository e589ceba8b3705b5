"""Recorded decisions. Each is one record with its effect, so a decision is never half made."""

import os
import pwd
import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from landing.errors import UsageError
from landing.ledger import Decided, Delivery, DeliveryId, Ledger, Overtaken
from landing.manifest import Manifest
from landing.manifest.globs import compile_glob
from landing.pipeline.judge import Judge
from landing.pipeline.run import Run, batches
from landing.pipeline.workbench import Workbench
from landing.raw.discover import as_text

Step = Callable[[Delivery], None]


@dataclass(frozen=True)
class Decision:
    source: str
    file: str
    version: int | None
    by: str
    reason: str

    def __post_init__(self) -> None:
        if not self.by.strip() or not self.reason.strip():
            raise UsageError("A decision is recorded with who made it and why, so --by and --reason cannot be empty.")

    def event(self, delivery: DeliveryId, action: Literal["accept", "withdraw"]) -> Decided:
        return Decided(delivery, action, as_text(self.by), as_text(self.reason), os_user())


def os_user() -> str:
    """From the process, not from the environment, where anyone can write another's name."""
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return f"uid {os.getuid()}"


def accept(run: Run, manifest: Manifest, decision: Decision) -> None:
    def prepare(workbench: Workbench) -> Step:
        judge = Judge(run.ledger, manifest, workbench)

        def step(delivery: Delivery) -> None:
            if delivery.status == "accepted":
                return run.tell(run.outcome.notices, f"{delivery.id} is accepted already.")
            if delivery.status == "replaced":
                said = f"{delivery.id} has been replaced. To go back to it, deliver {delivery.raw.path} again."
                return run.tell(run.outcome.refusals, said)
            judgement = judge.judge(delivery, overruled_by=as_text(decision.by))
            if failures := [fact for fact in judgement.event.facts if fact.status == "fail"]:
                causes = "".join(f"\n  {fact.name}: {fact.message}" for fact in failures)
                return run.tell(
                    run.outcome.refusals, f"{delivery.id} cannot be accepted; no decision overrides{causes}"
                )
            run.ledger.draft(decision.event(delivery.id, "accept"))
            return judge.draft(judgement)

        return step

    _decide(run, _chosen(run.ledger, decision, ("rejected", "waiting", "accepted")), prepare)


def withdraw(run: Run, decision: Decision) -> None:
    def prepare(workbench: Workbench) -> Step:
        def step(delivery: Delivery) -> None:
            keys = [key for key in delivery.keys if not key.startswith("quarantine/")]
            if delivery.status == "withdrawn":
                run.tell(run.outcome.notices, f"{delivery.id} is withdrawn already.")
            elif delivery.status == "replaced" and not keys:
                run.tell(run.outcome.refusals, f"{delivery.id} has been replaced, and none of its rows are in bronze.")
            else:
                run.ledger.draft(decision.event(delivery.id, "withdraw"))
                for key in keys:
                    workbench.vacate(key)

        return step

    chosen = _chosen(run.ledger, decision, ("rejected", "waiting", "accepted", "skipped", "withdrawn"))
    _decide(run, chosen, prepare)
    for id in chosen:
        for other in run.ledger.state.of(id.source).versions[id.file]:
            if other.status == "accepted":
                run.tell(run.outcome.notices, f"Version {other.id.version} of {id.file} stays in bronze.")


def _decide(run: Run, chosen: list[DeliveryId], prepare: Callable[[Workbench], Step]) -> None:
    """The deliveries are chosen once: a version that lands meanwhile is not the one that the person looked at."""
    todo = dict.fromkeys(chosen)
    with closing(Workbench(run)) as workbench:
        while todo:
            step, deliveries = prepare(workbench), [*map(run.ledger.state.delivery, todo)]
            with suppress(Overtaken):
                for batch in batches(deliveries, lambda d: d.raw.content.size_bytes, lambda d: d.id.file):
                    for delivery in batch:
                        step(delivery)
                    workbench.commit()
                    for delivery in batch:
                        del todo[delivery.id]
    run.handled.update(chosen)


def _chosen(ledger: Ledger, decision: Decision, by_glob: Sequence[str]) -> list[DeliveryId]:
    """A glob takes only deliveries whose status is one of `by_glob`; any other must be named."""
    versions, name = ledger.state.of(decision.source).versions, as_text(decision.file)
    try:
        files = [name] if name in versions else sorted(filter(compile_glob(name).fullmatch, versions))
    except re.error:
        files = []
    if not files:
        near = [file for file in versions if file.endswith(f"/{name}")] or get_close_matches(name, versions, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UsageError(f"{decision.source} has no delivery {name}. Name it relative to the inbox.{hint}")
    found = [versions[file][-1] for file in files]
    if decision.version is not None:
        found = [d for file in files for d in versions[file] if d.id.version == decision.version]
    if not (chosen := [d.id for d in found if name in versions or d.status in by_glob]):
        raise UsageError(f"{name} has no {'such version' if not found else 'delivery that this can decide'}.")
    return chosen
