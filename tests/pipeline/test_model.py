"""Any mix of deliveries, decisions, manifest changes, damage and crashes ends as a simple model says."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from landing.storage import replace
from tests.interrupted import At, Killed, kill
from tests.manifests import col

NAMES = st.sampled_from(["a.csv", "b.csv"])
WHO = {"by": "data-owner", "reason": "Confirmed."}


@dataclass(eq=False)
class Version:
    cells: tuple
    status: str = "new"
    ids: tuple = ()
    rules: tuple = ()
    is_held_copy: bool = False


class Model:
    def __init__(self):
        self.inbox, self.versions = {}, {"a.csv": [], "b.csv": []}
        self.policy, self.knows_marker = "hold", False

    def run(self):
        for name, versions in self.versions.items():
            if name in self.inbox and (not versions or versions[-1].cells != self.inbox[name]):
                versions.append(Version(self.inbox[name]))
            for version in reversed(versions):
                if version.status in ("new", "rejected") and version.rules != (self.policy, self.knows_marker):
                    self.judge(name, version)

    def judge(self, name, version, overruled=False):
        versions = self.versions[name]
        earlier, later = versions[: versions.index(version)], versions[versions.index(version) + 1 :]
        extended = [v for v in earlier if version.cells[: len(v.cells)] == v.cells]
        repeats_rows = self.policy == "append" and self.repeats_rows(earlier, extended)
        if self.policy == "append":
            earlier, later = [v for v in extended if v.cells != version.cells], []
        leaving = [v for v in earlier + later if v.status == "accepted"]
        everyone = [v for each in self.versions.values() for v in each if v not in leaving]
        twins = [v for v in everyone if v.cells == version.cells and v is not version]
        is_copy = any(
            v.status == "accepted" or (version.is_held_copy and v.ids and v.status != "rejected") for v in twins
        )
        version.is_held_copy = is_copy and not overruled
        held = [
            repeats_rows,
            "n/a" in version.cells and not self.knows_marker,
            is_copy,
            any(v in later or (v not in extended and self.policy == "hold") for v in leaving),
            [v.status for v in extended if v.status in ("accepted", "withdrawn")][-1:] == ["withdrawn"],
        ]
        version.rules, version.status = (self.policy, self.knows_marker), "rejected"
        if overruled or not any(held):
            for other in leaving + [v for v in earlier if v.status == "rejected"]:
                other.status = "replaced"
            version.status = "accepted"
            version.ids = [None if c == "n/a" else c for c in version.cells if c != "n/a" or self.knows_marker]

    @staticmethod
    def repeats_rows(earlier, extended):
        gone = takewhile(lambda v: v.status == "replaced", reversed(extended))
        return any(v.ids and any(w.status == "accepted" for w in earlier[earlier.index(v) :]) for v in gone)

    def bronze(self):
        held = {name: [v.ids for v in each if v.status == "accepted"] for name, each in self.versions.items()}
        return {name: sorted(files, key=str) for name, files in held.items() if files}

    def statuses(self):
        return [(name, n, v.status) for name, each in self.versions.items() for n, v in enumerate(each, 1)]


class Machine(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world, self.model, self.ids = world, Model(), count()

    def put(self, name, cells):
        self.model.inbox[name] = cells
        self.world.put(name, *cells)

    def agree(self):
        assert self.world.statuses() == self.model.statuses()
        assert self.world.bronze() == self.model.bronze()

    @initialize(policy=st.sampled_from(["hold", "replace", "append"]))
    def start(self, policy):
        self.change_the_manifest(policy, False)
        self.deliver("a.csv", bad=False, then_run=True)

    @rule(name=NAMES, bad=st.booleans(), then_run=st.booleans())
    def deliver(self, name, bad, then_run):
        self.put(name, (next(self.ids), *["n/a"] * bad))
        if then_run:
            self.run()

    @rule(name=NAMES, like=NAMES, which=st.integers(0, 5), grown=st.booleans())
    def redeliver(self, name, like, which, grown):
        if versions := self.model.versions[like]:
            self.put(name, versions[which % len(versions)].cells + (next(self.ids),) * grown)
            self.run()

    @rule(policy=st.sampled_from(["hold", "replace", "append"]), knows_marker=st.booleans())
    def change_the_manifest(self, policy, knows_marker):
        self.model.policy, self.model.knows_marker = policy, knows_marker
        self.world.manifest(
            col("id", "int", null_markers={"n/a": "Unknown."} if knows_marker else {}), redelivery=policy
        )

    @rule()
    def run(self):
        outcome = self.world.project.run()
        self.model.run()
        self.agree()
        assert outcome.ok == all(status != "rejected" for _, _, status in self.model.statuses())

    @rule(nth=st.integers(0, 70))
    def crash(self, nth):
        before = self.world.bronze()
        with suppress(Killed):
            self.world.watched(At(nth, kill)).run()
        for name, files in self.world.bronze().items():
            sent = [v.cells for v in self.model.versions[name]] + [self.model.inbox[name]]
            assert all(
                ids in before.get(name, []) or tuple("n/a" if i is None else i for i in ids) in sent for ids in files
            )
        assert self.world.project.verify().problems == []
        self.run()

    @rule(name=NAMES, which=st.integers(0, 5), accept=st.booleans())
    def decide(self, name, which, accept):
        if not (versions := self.model.versions[name]):
            return
        version = versions[which % len(versions)]
        decide = self.world.project.accept if accept else self.world.project.withdraw
        outcome = decide("feed", f"feed/{name}", version=versions.index(version) + 1, **WHO)
        assert bool(outcome.refusals) == (version.status == "replaced")
        if accept and version.status not in ("accepted", "replaced"):
            self.model.judge(name, version, overruled=True)
        elif not accept and version.status != "replaced":
            version.status = "withdrawn"
        self.agree()

    @precondition(lambda self: self.model.bronze())
    @rule(which=st.integers(0, 5))
    def corrupt(self, which):
        keys = sorted(entry.key for entry in self.world.lake.list("bronze/"))
        replace(self.world.lake, keys[which % len(keys)], b"damaged")
        assert [problem.path for problem in self.world.project.verify().problems] == [keys[which % len(keys)]]
        assert self.world.project.rebuild().ok
        self.agree()

    def teardown(self):
        assert not self.world.lake.stat("lake.json") or self.world.project.verify().problems == []


def test_the_lake_agrees_with_the_model(any_world, back_end, pytestconfig):
    examples = 40 if back_end == "local" else 10 if pytestconfig.option.every_step else 2
    limits = settings(max_examples=examples, stateful_step_count=20)
    run_state_machine_as_test(lambda: Machine(any_world()), settings=limits)
