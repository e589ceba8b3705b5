"""Facts that a row can break and still stay in bronze. Such rows are listed in `exceptions/`."""

from collections.abc import Callable

import pyarrow as pa

from landing.facts import wording
from landing.facts.soft.columns import Completeness, LoweredConstraints
from landing.facts.soft.keys import References, Unique
from landing.facts.soft.neighbours import NearDuplicates, Sequenced
from landing.facts.soft.parts import Check, Part, Scene
from landing.facts.soft.rules import Rules
from landing.ledger import DeliveryId, Fact
from landing.manifest import Manifest

__all__ = ["EXCEPTIONS", "Part", "Scene", "SoftFacts", "soft_columns", "undeclared"]

EXCEPTIONS = pa.schema([("_source_line", pa.int64()), ("_fact", pa.string()), ("_message", pa.string())])

_CHECKS: tuple[type[Check], ...] = (
    LoweredConstraints,
    Unique,
    References,
    Rules,
    Completeness,
    Sequenced,
    NearDuplicates,
)


def soft_columns(manifest: Manifest) -> list[str]:
    """What the declared checks need of each new delivery's rows."""
    wanted = {
        name for check in _CHECKS if check.is_declared(manifest) for name in ("_source_line", *check.columns(manifest))
    }
    return [name for name in (*(column.name for column in manifest.columns), "_source_line") if name in wanted]


def undeclared(manifest: Manifest) -> list[Fact]:
    return [Fact.skipped(check.name, "Not declared.") for check in _CHECKS if not check.is_declared(manifest)]


class SoftFacts:
    """For one batch. Each check reads bronze once, and the batch's deliveries are then judged one after another."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        try:
            self._checks = [check(scene) for check in _CHECKS if scene.new and check.is_declared(scene.manifest)]
        except BaseException:
            self.close()
            raise

    def judge(
        self, delivery: DeliveryId, leaving: set[DeliveryId], list_rows: Callable[[pa.Table], None]
    ) -> tuple[list[Fact], dict[str, int]]:
        """The facts, and how many rows break each. `leaving` are the deliveries that this one would replace."""
        view = self._scene.view(delivery, leaving)
        facts, offenders = [], {}
        for check in self._checks:

            def note(rows: pa.Table, name: str = check.name) -> None:
                if len(rows):
                    list_rows(pa.table([rows["line"], pa.repeat(name, len(rows)), rows["message"]], schema=EXCEPTIONS))

            found = [*check.offences(view, note)]
            offenders[check.name] = sum(offence.rows for offence in found)
            if not found:
                facts.append(Fact.passed(check.name, check.holds()))
                continue
            blocks = any(self._scene.manifest.blocks(check.name) if o.blocks is None else o.blocks for o in found)
            facts.append((Fact.held if blocks else Fact.warned)(check.name, wording.lines([o.said for o in found])))
        return facts, offenders

    def admit(self, delivery: DeliveryId, leaving: set[DeliveryId]) -> None:
        """The delivery was accepted, so those after it are judged with it."""
        self._scene.admit(delivery, leaving)

    def close(self) -> None:
        self._scene.close()
