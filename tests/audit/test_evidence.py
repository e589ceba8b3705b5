import json
import shutil
import subprocess
from datetime import UTC, date, datetime

import bagit
import pytest

from landing.errors import UsageError
from landing.ledger import Damaged
from landing.storage import replace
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
    assert len([*(bag.path / "data/ledger").rglob("*.*")]) == len(lake.files("ledger"))
    assert bag.head in (bag.path / "data/report.html").read_text()
    assert bag.path.stat().st_mode & 0o077 == 0


def test_a_period_takes_only_its_deliveries_with_their_control_files(site):
    for day in (1, 2, 3):
        site.project = site.open(clock=lambda day=day: datetime(2026, 3, day, 12, tzinfo=UTC))
        site.put('{"rows": 1}', f"{day}.json")
        site.load([col("id")], f"id\n{day}\n", f"{day}.csv", control="{stem}.json")
    bag = site.project.evidence("feed", site.root / "bag", since=date(2026, 3, 2), until=date(2026, 3, 2))
    assert sorted(path.name for path in (bag.path / "data/raw").rglob("*.*")) == ["2.csv", "2.json"]


def test_damage_leaves_no_bag(lake):
    replace(lake.project.lake, lake.project.status().deliveries[0].raw_path, b"edited")
    with pytest.raises(Damaged):
        lake.project.evidence("feed", lake.root / "out/bag")
    assert [*(lake.root / "out").iterdir()] == []


def test_a_folder_in_use_is_refused(lake):
    with pytest.raises(UsageError, match="in use"):
        lake.project.evidence("feed", lake.inbox)
