"""The deep check: of a whole lake against loading it, and of one night's deliveries after a short and a long past."""

import json
import subprocess
from functools import partial

import click

from benchmarks import claims, mainframe, xml_files
from benchmarks.bench import Bench
from benchmarks.cluster import local_cluster
from benchmarks.growth import ROWS, Shop, command_in
from benchmarks.timing import LANDING, Contender, race
from landing import Project

_SMALL_FILES, _FILES_A_NIGHT = 2000, 10


def verify(bench: Bench) -> None:
    """The cluster has a worker for each core, and is running before the clock starts. Its memory is not counted."""
    rows, half = bench.rows, bench.rows // 2
    wide = bench.made(f"claims-{half}", lambda folder: claims.write(folder, half))
    columns = [{"name": name, "type": kind} for name, kind in claims.COLUMNS.items()]
    size_bytes, elements, feed = rows * 10, rows // 40, mainframe.RECORD_TYPES
    fixed = bench.made(f"several-record-types-{size_bytes}", partial(feed.write, size_bytes=size_bytes))
    xml = bench.made(f"xml-{elements}", partial(xml_files.write, rows=elements))
    loads = {
        "CSV": (rows, bench.landing("main", bench.inbox())),
        f"CSV in {len(columns)} columns": (half, bench.landing("wide", wide, columns=columns)),
        "JSON Lines": (rows, bench.landing("jsonl", bench.inbox("jsonl"), format={"type": "jsonl"})),
        "fixed-width records": (feed.records_in(size_bytes), bench.landing("fixed", fixed, None, **feed.keys)),
        "XML": (elements, bench.landing("xml", xml, None, **xml_files.manifest_keys())),
        f"CSV in {_SMALL_FILES:,} files": (
            100 * _SMALL_FILES,
            bench.landing("small", bench.inbox(rows=100, files=_SMALL_FILES)),
        ),
    }
    with local_cluster() as address:
        for name, (count, load) in loads.items():
            deep = [LANDING, "verify", "--deep", f"--lake={load.out}"]
            checks = {
                "verify --deep": Contender(deep),
                "the same on Dask": Contender([*deep, f"--scheduler={address}"]),
            }
            race(f"{count:,} rows of {name}", {"loading": load, **checks}, bench.rounds)
            for check in checks.values():
                _require_compared(check, count)


def nightly(bench: Bench) -> None:
    """Ten new files of each of two sources, after 300 deliveries of each and after 30,000."""
    many, checks = max(bench.rows * 3 // 400, 200), {}
    for deliveries in (many // 100, many):
        shop = Shop(bench.folder / f"history-sequential-{deliveries}", "sequential")
        shop.build(deliveries)
        head, before = Project(lake=shop.home / "lake").verify(depth="quick").head, shop.count("orders")
        for number in range(before, before + _FILES_A_NIGHT):
            shop.deliver("customers", number)
            shop.deliver("orders", number)
        shop.run()
        checks[f"after {before:,} deliveries"] = Contender(command_in(shop.home, "verify", "--deep", f"--since={head}"))
    race("The deep check since a head", checks, bench.rounds)
    for check in checks.values():
        _require_compared(check, 2 * _FILES_A_NIGHT * ROWS)


def _require_compared(check: Contender, rows: int) -> None:
    found = json.loads(subprocess.run([*check.command, "--json"], stdout=subprocess.PIPE).stdout)
    if not found["ok"] or found["rows_compared"] != rows:
        raise click.ClickException(f"{' '.join(check.command)} did not find {rows:,} rows to be right.")
