"""A million small deliveries through one source of one lake, by many runs. It goes on where it was interrupted."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import click

from benchmarks.bench import Bench
from benchmarks.growth import command_in, list_files
from benchmarks.timing import Contender

RUNS = 100
_ROWS = 5
_COMPARED_RUNS = 3
_MANIFEST = """\
source: readings
files: "readings/*.csv"
settle: 0s
columns:
  - {name: meter}
  - {name: kwh, type: int}
"""


def million(bench: Bench) -> None:
    """Each run takes a hundredth of the files. The inbox is cleared after it, as at such a rate it should be."""
    files = max(bench.rows // 4 // RUNS, 1)
    home = bench.folder / f"million-{files}"
    (home / "manifests").mkdir(parents=True, exist_ok=True)
    (home / "manifests/readings.yaml").write_text(_MANIFEST)
    (log := home / "runs.jsonl").touch()
    for number in range(len(log.read_text().splitlines()), RUNS):
        run = _run(home, range(number * files, (number + 1) * files))
        with log.open("a") as noted:
            print(json.dumps(run), file=noted)
    _require_loaded(home, RUNS * files)
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    click.echo(f"\n| Runs of {files:,} files | Seconds | Of the processor | Listing | With nothing new | Peak MiB |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    for start in (0, RUNS // 10, RUNS // 2, RUNS - _COMPARED_RUNS):
        *seconds, mib = map(median, zip(*runs[start : start + _COMPARED_RUNS], strict=True))
        click.echo(f"| after {start * files:,} deliveries | {' | '.join(f'{s:.2f}' for s in seconds)} | {mib:,.0f} |")


def _run(home: Path, numbers: range) -> tuple[float, ...]:
    """Deliver and load these files. Return the columns of the table."""
    (inbox := home / "inbox/readings").mkdir(parents=True, exist_ok=True)
    for number in numbers:
        chance = random.Random(number)
        rows = (f"M{number * _ROWS + row:08},{chance.randrange(1000)}\n" for row in range(_ROWS))
        (inbox / f"{number:07}.csv").write_text("meter,kwh\n" + "".join(rows))
    time.sleep(2)  # Until the files have settled.
    load, idle, before = Contender(command_in(home, "run")), Contender(command_in(home, "run")), os.times()
    load.run()
    processor_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    shutil.rmtree(inbox)
    idle.run()
    start = time.perf_counter()
    for folder in ("lake/bronze", "lake/ledger/records"):
        list_files(home / folder)
    return load.seconds[0], processor_seconds, time.perf_counter() - start, idle.seconds[0], load.peak_mib


def _require_loaded(home: Path, files: int) -> None:
    done = subprocess.run([*command_in(home, "run"), "--json"], stdout=subprocess.PIPE)
    [source] = json.loads(done.stdout)["sources"]
    if done.returncode or source["rows_in_bronze"] != files * _ROWS:
        raise click.ClickException(f"{home} does not hold the rows of {files:,} files.")
