"""Each planted fault is caught by its own fact, and nothing else is."""

import re

import pytest

from landing import Project
from landing.errors import UsageError
from landing.facts.catalogue import DELIVERY_FACTS
from landing.synthetic import Recipe, write
from landing.synthetic.faults import FAULTS, days_needed

RECIPES = {
    "ordinary": Recipe(seed=7, days=days_needed() + 1, rows=120, faults=True),
    "smallest": Recipe(seed=8, days=days_needed(), rows=1, faults=True),
}


@pytest.fixture(scope="module", params=RECIPES)
def bank(request, tmp_path_factory):
    """The planted faults by name, and the deliveries by file after one run."""
    folder = tmp_path_factory.mktemp("bank")
    listing = write(RECIPES[request.param], folder)
    outcome = Project(folder / "manifests", folder / "inbox", folder / "lake").run()
    return {planted.fault: planted for planted in listing.faults}, {d.file: d for d in outcome.deliveries}


def complaints(delivery):
    return {fact.name: fact.status for fact in delivery.facts if fact.status in ("warn", "fail")}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.spoil.__name__)
def test_a_fault_is_caught_by_its_fact_alone_and_at_its_line(bank, fault):
    faults, deliveries = bank
    planted = faults[fault.spoil.__name__]
    delivery = deliveries[planted.file]
    assert complaints(delivery) == {fault.fact: fault.status}
    assert delivery.status == ("rejected" if fault.status == "fail" else "accepted")
    named = re.search(r"\b[Ll]ine ([\d,]*\d)", delivery.fact(fault.fact).message)
    assert planted.line == (named and int(named[1].replace(",", "")))


def test_the_other_files_are_accepted_without_a_warning(bank):
    faults, deliveries = bank
    spoilt = {planted.file for planted in faults.values()}
    others = [delivery for file, delivery in deliveries.items() if file not in spoilt]
    assert len(spoilt) == len(FAULTS)
    assert others
    assert [(d.status, complaints(d)) for d in others] == [("accepted", {})] * len(others)


def test_every_fact_that_one_file_can_break_has_a_fault():
    # `redelivery` takes a second run, and only a fault in this program can break `lineage`.
    assert DELIVERY_FACTS.keys() - {fault.fact for fault in FAULTS} == {"redelivery", "lineage"}


def test_too_few_days_for_the_faults_are_refused(tmp_path):
    with pytest.raises(UsageError, match=f"--days {days_needed()} or more"):
        write(Recipe(days=days_needed() - 1, rows=1, faults=True), tmp_path)
    assert not list(tmp_path.iterdir())
