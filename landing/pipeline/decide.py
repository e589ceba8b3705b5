"""Recorded decisions. Each is in one record with its effect, so a decision is never half made."""

import os
import pwd
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import partial

from landing.errors import Refused, UsageError
from landing.facts.source import received_days
from landing.facts.wording import count
from landing.ledger import Decided, Delivery, DeliveryId, Ledger, Overtaken, Waived
from landing.ledger.records import Action
from landing.manifest import Manifest
from landing.manifest.globs import compile_glob
from landing.pipeline.contract import require_version
from landing.pipeline.judge import Judge
from landing.pipeline.load import in_batches
from landing.pipeline.run import Run
from landing.pipeline.work import work_through
from landing.pipeline.workbench import Workbench
from landing.raw.discover import as_text

Draft = Callable[[list[Delivery]], None]


@dataclass(frozen=True)
class Decision:
    source: str
    by: str
    reason: str

    def __post_init__(self) -> None:
        if not self.by.strip() or not self.reason.strip():
            raise UsageError("A decision is recorded with who made it and why, so --by and --reason cannot be empty.")

    def signature(self) -> tuple[str, str, str]:
        """The OS user comes from the process, not from the environment, where anyone can write another's name."""
        user = f"uid {os.getuid()}"
        with suppress(KeyError):
            user = pwd.getpwuid(os.getuid()).pw_name
        return as_text(self.by), as_text(self.reason), user

    def on(self, delivery: Delivery, action: Action) -> Decided:
        return Decided(delivery.id, action, *self.signature())


def accept(run: Run, decision: Decision, file: str, version: int | None, manifests: Mapping[str, Manifest]) -> None:
    manifest, outcome = manifests[decision.source], run.outcome

    def drafter(workbench: Workbench) -> Draft:
        require_version(run.ledger, manifest)
        judge = Judge(run.ledger, decision.source, manifests, workbench)

        def draft(batch: list[Delivery]) -> None:
            for d in batch:
                if d.status == "accepted":
                    run.tell(outcome.notices, f"{d.id} is accepted already.")
                elif d.status == "replaced":
                    run.tell(outcome.refusals, f"{d.id} has been replaced. To go back, deliver {d.raw.path} again.")
            held = [d for d in batch if d.status not in ("accepted", "replaced")]
            for judgement in judge.judge(held, overruled_by=as_text(decision.by)):
                if failures := judgement.failures():
                    run.tell(
                        outcome.refusals, f"{judgement.event.delivery} cannot be accepted. Nothing overrides{failures}"
                    )
                else:
                    run.ledger.draft(decision.on(judgement.docket.delivery, "accept"))
                    judge.draft(judgement)

        return draft

    chosen = _chosen(run.ledger, decision.source, file, version, ("rejected", "waiting", "accepted"))
    _carry_out(run, chosen, lambda todo: in_batches(run, "Accepting", todo, manifest), drafter)


def withdraw(run: Run, decision: Decision, file: str, version: int | None) -> None:
    def draft(workbench: Workbench, batch: list[Delivery]) -> None:
        for delivery in batch:
            keys = [key for key in delivery.keys if not key.startswith("quarantine/")]
            if delivery.status == "withdrawn":
                run.tell(run.outcome.notices, f"{delivery.id} is withdrawn already.")
            elif delivery.status == "replaced" and not keys:
                run.tell(run.outcome.refusals, f"{delivery.id} has been replaced, and none of its rows are in bronze.")
            else:
                run.ledger.draft(decision.on(delivery, "withdraw"))
                for key in keys:
                    workbench.take_out(key)

    chosen = _chosen(
        run.ledger, decision.source, file, version, ("rejected", "waiting", "accepted", "skipped", "withdrawn")
    )
    _carry_out(
        run, chosen, lambda todo: [*run.batches(todo, lambda d: 0, lambda d: d.id)], lambda bench: partial(draft, bench)
    )
    for id in chosen:
        for other in run.ledger.state.of(id.source).versions[id.file]:
            if other.status == "accepted":
                run.tell(run.outcome.notices, f"Version {other.id.version} of {id.file} stays in bronze.")
            elif other.status == "replaced" and other.key_in("bronze/"):
                said = f"Version {other.id.version} of {id.file} stays in the folder of an earlier major version."
                run.tell(run.outcome.notices, said)


def reload(
    run: Run, decision: Decision, since: date | None, manifests: Mapping[str, Manifest], *, dry_run: bool
) -> None:
    """A delivery that today's manifest would reject stays as it was."""
    manifest, outcome = manifests[decision.source], run.outcome
    changed: dict[DeliveryId, int] = {}

    def is_behind(delivery: Delivery) -> bool:
        return delivery.status == "accepted" and delivery.manifest != manifest.digest

    def drafter(workbench: Workbench) -> Draft:
        require_version(run.ledger, manifest)
        judge = Judge(run.ledger, decision.source, manifests, workbench)

        def draft(batch: list[Delivery]) -> None:
            for judgement in judge.judge([*filter(is_behind, batch)], compare=True):
                delivery, converted = judgement.docket.delivery, judgement.docket.converted
                if judgement.event.status != "accepted" or not converted:
                    run.tell(
                        outcome.refusals, f"{delivery.id} stays as it is, since today it fails{judgement.failures()}"
                    )
                    continue
                changed[delivery.id] = converted.rows_changed or 0
                if not dry_run:
                    run.ledger.draft(decision.on(delivery, "reload"))
                    judge.draft(judgement)

        return draft

    chosen = [
        d for d in run.ledger.state.of(decision.source).deliveries if is_behind(d) and d.day >= (since or date.min)
    ]
    if any(not manifest.has_major_of(delivery.schema_version) for delivery in chosen):
        raise UsageError(f"Version {manifest.version} is a new major version, which `landing run` fills from raw.")
    _carry_out(run, [d.id for d in chosen], lambda todo: in_batches(run, "Reloading", todo, manifest), drafter)
    run.handled &= set() if dry_run else changed.keys()
    outcome.rows_changed = sum(changed.values())
    verb = "would change" if dry_run else "changed"
    outcome.notices += [f"{id}: {count(rows, 'row')} {verb}." for id, rows in changed.items() if rows]
    read = count(len(changed), "delivery", "deliveries")
    outcome.notices.append(f"In all, {count(outcome.rows_changed, 'row')} {verb} in {read} read again.")


def waive(run: Run, decision: Decision, day: date, manifest: Manifest) -> None:
    if manifest.expect is None or not manifest.expect.includes(day):
        raise UsageError(f"{manifest.source} is not expected on {day}, so there is nothing to waive. See `expect`.")
    accepted = (d for d in run.ledger.state.of(manifest.source).deliveries if d.status == "accepted")
    if day in received_days(accepted, manifest):
        raise Refused(f"{manifest.source} has an accepted delivery for {day}, so there is nothing to waive.")
    run.ledger.create_lake()
    while day not in run.ledger.state.of(manifest.source).waived:
        run.ledger.draft(Waived(manifest.source, day, *decision.signature()))
        with suppress(Overtaken):
            run.ledger.commit()
    run.outcome.notices.append(f"{day} is waived for {manifest.source}.")


def _carry_out(
    run: Run,
    chosen: list[DeliveryId],
    split: Callable[[list[Delivery]], list[list[Delivery]]],
    drafter: Callable[[Workbench], Draft],
) -> None:
    """The deliveries are chosen once: a version that lands meanwhile is not the one that the person looked at."""

    def plan() -> list[list[Delivery]]:
        return split([run.ledger.state.delivery(id) for id in chosen if id not in run.handled])

    work_through(run, plan, drafter, lambda batch: run.handled.update(delivery.id for delivery in batch))


def _chosen(ledger: Ledger, source: str, file: str, version: int | None, by_glob: Sequence[str]) -> list[DeliveryId]:
    """A glob takes only deliveries whose status is one of `by_glob`; any other must be named."""
    versions, name = ledger.state.of(source).versions, as_text(file)
    try:
        files = [name] if name in versions else sorted(filter(compile_glob(name).fullmatch, versions))
    except re.error:
        files = []
    if not files:
        near = [each for each in versions if each.endswith(f"/{name}")] or get_close_matches(name, versions, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UsageError(f"{source} has no delivery {name}. Name it relative to the inbox.{hint}")
    found = [d for each in files for d in versions[each] if d.id.version == (version or len(versions[each]))]
    if not (chosen := [d.id for d in found if name in versions or d.status in by_glob]):
        raise UsageError(f"{name} has no {'delivery that this can decide' if found else 'such version'}.")
    return chosen
