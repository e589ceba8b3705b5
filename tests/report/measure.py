"""Prints the time and size of `landing report` at 10,000 deliveries: `python -m tests.report.measure`."""

import os
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from landing.ledger import Ledger, Rows
from landing.report import FORMS
from landing.storage import open_store
from tests.manifests import col
from tests.projects import Site
from tests.report.lakes import DAY_COLUMN, START, record

SOURCES, DAYS = 10, 1_000


def fill(site):
    """Each delivery has a ledger record of its own, which is the slowest to read."""
    first = now = START - timedelta(days=DAYS)
    keys = {"business_date": "day", "expect": {"since": str(first.date()), "until": str(START.date())}}
    for name in (f"feed{number}" for number in range(SOURCES)):
        site.manifest([DAY_COLUMN, col("id")], name, files=f"{name}/{{day}}.csv", **keys)
    ledger, manifests = Ledger(open_store(site.lake), lambda: now), site.project.manifests().values()
    for step in range(DAYS):
        now, read = first + timedelta(days=step), 1000 + step - 400 * (step % 7 > 4)
        status, rows = ("accepted", Rows(read, read, 0)) if step % 100 else ("rejected", Rows(read, 0, 7))
        for manifest in manifests:
            record(ledger, manifest, f"{manifest.source}/{now.date()}.csv", status, rows=rows, day=now.date())
            ledger.commit()
    ledger.write_checkpoint()


def measure(site, form):
    start, cpu_before = time.perf_counter(), _cpu_seconds()
    site.cli("report", "--out", f"report.{form}", check=True)
    took = f"{time.perf_counter() - start:.1f} s ({_cpu_seconds() - cpu_before:.1f} s of CPU)"
    return f"{form}: {took}, {(site.root / f'report.{form}').stat().st_size / 1e6:.1f} MB"


def _cpu_seconds():
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        fill(site)
        print("\n".join(measure(site, form) for form in FORMS))
