import json
import shutil
import subprocess
from datetime import UTC, date, datetime

import bagit
import pytest

from landing.errors import UsageError
from landing.ledger import Damaged, Ledger, Transaction, Waived
from landing.storage import replace, sha256
from tests.manifests import col


def index(bag):
    return json.loads((bag.path / "data/deliveries.json").read_text())


def test_plain_tools_accept_the_bag_whatever_the_files_are_called(lake):
    for name in ("100%0A.csv", "back\\slash\n.csv", "é *.csv "):
        lake.put(f"who,n,day\n{len(name)},1,\n", name)
    lake.run()
    bag = lake.project.evidence("feed", lake.root / "bag")
    assert bagit.Bag(str(bag.path)).validate()
    tool = ["sha256sum"] if shutil.which("sha256sum") else ["shasum", "-a", "256"]
    subprocess.run([*tool, "--quiet", "-c", "manifest-sha256.txt", "tagmanifest-sha256.txt"], cwd=bag.path, check=True)
    assert {(bag.path / entry["path"]).read_bytes() for entry in index(bag)} == {
        p.read_bytes() for p in lake.files("raw")
    }
    assert len([*(bag.path / "data/ledger").glob("*/**/*.*")]) == len(lake.files("ledger"))
    assert bag.head in (bag.path / "data/report.html").read_text()
    assert bag.path.stat().st_mode & 0o077 == 0


def test_a_period_takes_only_its_deliveries_with_their_control_files(site):
    for day in (1, 2, 3):
        site.project = site.open(clock=lambda day=day: datetime(2026, 3, day, 12, tzinfo=UTC))
        site.put('{"rows": 1}', f"{day}.json")
        site.load([col("id")], f"id\n{day}\n", f"{day}.csv", control="{stem}.json")
    bag = site.project.evidence("feed", site.root / "bag", since=date(2026, 3, 2), until=date(2026, 3, 2))
    assert sorted(path.name for path in (bag.path / "data/raw").rglob("*.*")) == ["2.csv", "2.json"]


def test_other_sources_are_only_digests_in_a_chain_to_the_head(lake):
    lake.manifest([col("wage", "int", pii=False)], source="payroll")
    lake.put("wage\nunpaid\n", "layoffs.csv", source="payroll")
    lake.run()
    for transaction in Transaction(Ledger(lake.project.lake, lambda: datetime.now(UTC))):
        with transaction:
            for source, reason in (("payroll", "layoffs"), ("feed", "A holiday.")):
                transaction.add(Waived(source, date(2026, 3, 1), "desk", reason, "desk"))
    bag = lake.project.evidence("feed", lake.root / "bag")
    everything = "".join(f"{path} {path.read_text()}" for path in bag.path.rglob("*.*"))
    assert [word for word in ("payroll", "layoffs", "unpaid", "wage") if word in everything] == []
    chain = [*map(json.loads, (bag.path / "data/ledger/chain.jsonl").read_text().splitlines())]
    assert [*(link["previous"] for link in chain), bag.head] == ["", *(link["sha256"] for link in chain)]
    for link, path in zip(chain, lake.files("ledger/records"), strict=True):
        line = path.read_bytes().splitlines(keepends=True)[0]
        assert (link["sha256"], "record" in link) == (sha256(line), b"payroll" not in line)
    assert [event["reason"] for event in json.loads((bag.path / chain[-1]["excerpt"]).read_text())["events"]] == [
        "A holiday."
    ]


def test_damage_leaves_no_bag(lake):
    replace(lake.project.lake, lake.project.status().deliveries[0].raw_path, b"edited")
    with pytest.raises(Damaged):
        lake.project.evidence("feed", lake.root / "out/bag")
    assert [*(lake.root / "out").iterdir()] == []


def test_a_folder_in_use_is_refused(lake):
    with pytest.raises(UsageError, match="in use"):
        lake.project.evidence("feed", lake.inbox)
