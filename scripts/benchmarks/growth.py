"""Lakes that have a past, and in which one more small file is loaded.

Each is built once and kept. A build that is interrupted goes on where it stopped.
"""

import os
import random
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Literal

import click
import xxhash

from benchmarks.timing import LANDING, Contender
from landing.ledger import Ledger
from landing.storage import open_store

Keys = Literal["sequential", "random"]

ROWS = 100
_SETTLE_SECONDS = 2
_MANIFESTS = {
    "customers": """\
source: customers
files: "customers/*.csv"
settle: 0s
key: [id]
columns:
  - {name: id}
  - {name: score, type: int}
""",
    "orders": """\
source: orders
files: "orders/*.csv"
settle: 0s
key: [id]
columns:
  - {name: id}
  - {name: customer, references: customers.id}
  - {name: amount, type: "decimal(9,2)"}
""",
}


def command_in(home: Path, *words: str) -> list[str]:
    """Return a `landing` command for the project in this folder."""
    places = ("manifests", "inbox", "lake") if words[0] == "run" else ("manifests", "lake")
    return [LANDING, *words, *(f"--{place}={home / place}" for place in places)]


@dataclass
class Shop:
    """A project of two sources with keys: customers, and the orders that refer to them."""

    home: Path
    keys: Keys
    listing_seconds: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.load = Contender(command_in(self.home, "run"))

    def run(self) -> None:
        if subprocess.run(self.load.command, stdout=subprocess.DEVNULL).returncode:
            raise click.ClickException(f"`landing run` failed in {self.home}.")

    def build(self, deliveries: int) -> None:
        """Load this many files into each source, unless that has been done."""
        if (built := self.home / "built").exists():
            return
        click.echo(f"Building {self.home}.", err=True)
        (self.home / "manifests").mkdir(parents=True, exist_ok=True)
        for source, manifest in _MANIFESTS.items():
            (self.home / f"manifests/{source}.yaml").write_text(manifest)
            (self.home / "inbox" / source).mkdir(parents=True, exist_ok=True)
            for number in range(self.count(source), deliveries):
                self.deliver(source, number)
        time.sleep(_SETTLE_SECONDS)  # A younger file would be read again by the next run.
        self.run()
        built.touch()

    def count(self, source: str) -> int:
        return sum(name.endswith(".csv") for name in os.listdir(self.home / "inbox" / source))

    def deliver(self, source: str, number: int) -> None:
        """Put a file in the inbox. Random orders refer to any customer so far, and sequential ones to the newest."""
        chance, rows = random.Random(number), range(number * ROWS, (number + 1) * ROWS)
        if source == "customers":
            lines = ["id,score", *(f"C{self._key(row)},{chance.randrange(1000)}" for row in rows)]
        else:
            lines = ["id,customer,amount"]
            for row in rows:
                customer = chance.randrange(rows.stop) if self.keys == "random" else row
                lines.append(f"O{self._key(row)},C{self._key(customer)},{chance.uniform(1, 500):.2f}")
        upload = self.home / "inbox" / source / f"{number:07}.csv.part"
        upload.write_text("\n".join(lines) + "\n")
        upload.rename(upload.with_suffix(""))

    def time_one_more(self) -> None:
        """Load a file of customers, and then time the run that loads a file of orders, and a bare listing.

        So the timed run also pays for indexing the new keys of both sources.
        """
        number = self.count("orders")
        self.deliver("customers", number)
        self.run()
        self.deliver("orders", number)
        self.load.run()
        start = time.perf_counter()
        for folder in ("inbox", "lake/bronze", "lake/ledger/records"):
            list_files(self.home / folder)
        self.listing_seconds.append(time.perf_counter() - start)

    def require_clean_load(self) -> None:
        """Raise unless the last file of orders was accepted, and its keys and references were found to be good."""
        ledger = Ledger(open_store(self.home / "lake"), lambda: datetime.now(UTC))
        judged = ledger.acceptance(ledger.source("orders").numbered(self.count("orders") - 1))
        if not judged or {judged.fact(name).status for name in ("unique", "references")} != {"pass"}:
            raise click.ClickException(f"The last file in {self.home} did not load cleanly.")

    def _key(self, row: int) -> str:
        return xxhash.xxh3_64_hexdigest(b"%d" % row) if self.keys == "random" else f"{row:016}"


def list_files(folder: Path | str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                list_files(entry.path)
            else:
                entry.stat()


def race_loads(title: str, shops: Mapping[str, Shop], rounds: int) -> None:
    """Time one more load in each lake in turn, and print a Markdown table with ratios to the first lake.

    A first round is not counted, since it indexes the last batch that built the lake. A ratio is the median of the
    rounds' ratios.
    """
    for number in range(rounds + 1):
        for shop in shops.values():
            shop.time_one_more()
            shop.require_clean_load()
            if number == 0:
                shop.load, shop.listing_seconds = Contender(shop.load.command), []
    click.echo(f"\n| {title} | Seconds | Ratio | Listing, seconds | Ratio apart from listing | Peak MiB |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    base = next(iter(shops.values()))
    for name, shop in shops.items():
        apart = median(ours / theirs for ours, theirs in zip(_unlisted(shop), _unlisted(base), strict=True))
        click.echo(
            f"| {name} | {median(shop.load.seconds):.2f} | {shop.load.times(base.load):.2f} "
            f"| {median(shop.listing_seconds):.3f} | {apart:.2f} | {shop.load.peak_mib:,.0f} |"
        )


def _unlisted(shop: Shop) -> list[float]:
    return [whole - listing for whole, listing in zip(shop.load.seconds, shop.listing_seconds, strict=True)]
