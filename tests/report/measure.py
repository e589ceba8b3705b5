"""Prints the time and size of `landing report` at 10,000 deliveries: `python -m tests.report.measure`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from landing.report import FORMS
from tests.manifests import col
from tests.projects import Site
from tests.report.lakes import ledger_of, record

DELIVERIES, SOURCES = 10_000, 10


def fill(site, per_record):
    for number in range(SOURCES):
        site.manifest([col("id")], f"feed{number}")
    ledger, manifests = ledger_of(site), [*site.project.manifests().values()]
    for number in range(1, DELIVERIES + 1):
        manifest = manifests[number % SOURCES]
        record(ledger, manifest, f"{manifest.source}/{number}.csv", "accepted" if number % 100 else "rejected")
        if number % per_record == 0:
            ledger.commit()
    ledger.write_checkpoint()


def measure(site, form):
    start = time.perf_counter()
    site.cli("report", "--out", f"report.{form}", check=True)
    return f"{form} {time.perf_counter() - start:.1f} s, {(site.root / f'report.{form}').stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    for per_record in (200, 1):
        with TemporaryDirectory() as folder:
            site = Site(Path(folder))
            fill(site, per_record)
            print(f"{per_record} to a record:", "; ".join(measure(site, form) for form in FORMS))
