"""What is measured. Each workload makes its files once, races the contenders, and checks that their outputs agree."""

import shutil
import sys
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import click

from benchmarks import claims, data, ledgers
from benchmarks.bench import Bench, agree, summary
from benchmarks.cluster import dask
from benchmarks.extremes import EXTREMES
from benchmarks.formats import fixed, pgp, xml
from benchmarks.growth import Shop, command_in, race_loads
from benchmarks.million import million
from benchmarks.profiling import profile
from benchmarks.servers import kafka, postgres, sftp
from benchmarks.timing import LANDING, Contender, race
from benchmarks.verifying import nightly, verify
from landing.report import FORMS

_CONSTRAINTS: dict[str, dict[str, Any]] = {
    "op_id": {"pattern": "OP[0-9]{12}"},
    "card_id": {"nullable": False},
    "mcc": {"max": 9999},
    "amount": {"min": 0},
    "currency": {"allowed": [*data.CURRENCIES]},
}


def main(bench: Bench) -> None:
    inbox = bench.inbox()
    contenders = {tool: bench.rival(tool, inbox) for tool in ("DuckDB", "Polars", "dlt with Arrow")}
    contenders["landing"] = bench.landing("main", inbox)
    contenders["landing, five constraints and a key"] = bench.landing("keyed", inbox, _CONSTRAINTS, key=["op_id"])
    race(f"{bench.rows:,} rows of CSV", contenders, bench.rounds)
    agree(bench.rows, *contenders.values())


def wide(bench: Bench) -> None:
    rows = bench.rows // 2
    inbox = bench.made(f"claims-{rows}", lambda folder: claims.write(folder, rows))
    contenders = {tool: bench.rival(tool, inbox, claims.COLUMNS) for tool in ("DuckDB", "Polars")}
    columns = [{"name": name, "type": kind} for name, kind in claims.COLUMNS.items()]
    contenders["landing"] = bench.landing("wide", inbox, columns=columns)
    race(f"{rows:,} rows of {len(columns)} columns", contenders, bench.rounds)
    agree(rows, *contenders.values(), columns=claims.COLUMNS)


def dialects(bench: Bench) -> None:
    format, dotted = {"encoding": "cp1252", "decimal": ","}, {"settled_on": {"formats": ["%d.%m.%Y"]}}
    plain, bad = (
        bench.landing("main", bench.inbox()),
        bench.landing("bad", bench.inbox("bad rows"), max_bad_rows="0.2%"),
    )
    european = bench.landing("european", bench.inbox("european"), dotted, format=format)
    race(
        "Other files",
        {"plain": plain, "semicolons, cp1252, decimal commas": european, "0.1% bad rows": bad},
        bench.rounds,
    )
    agree(bench.rows, plain, european)
    good = f"(_source_line - 2) % {data.BAD_EVERY} <> {data.BAD_EVERY // 2}"
    agree(summary(bad)[0], plain, bad, where=good)


def jsonl(bench: Bench) -> None:
    inbox = bench.inbox("jsonl")
    contenders = {
        "DuckDB": bench.rival("DuckDB", inbox),
        "landing": bench.landing("jsonl", inbox, format={"type": "jsonl"}),
    }
    race("JSON Lines", contenders, bench.rounds)
    agree(bench.rows, *contenders.values())


def tenfold(bench: Bench) -> None:
    large = bench.landing("tenfold", bench.inbox(rows=10 * bench.rows))
    race("Size", {"once": bench.landing("main", bench.inbox()), "ten times": large}, bench.rounds)
    agree(10 * bench.rows, large)


def small(bench: Bench) -> None:
    files = bench.rows // 2000
    inbox = bench.inbox(rows=100, files=files)
    contenders = {tool: bench.rival(tool, inbox) for tool in ("dlt", "dlt with Arrow")}
    contenders["landing"] = bench.landing("small", inbox)
    race(f"{files:,} files of 100 rows", contenders, bench.rounds)
    agree(100 * files, *contenders.values())


def idle(bench: Bench) -> None:
    """Start-up is an idle run on an inbox of one file."""
    files = bench.rows // 40
    inbox = bench.inbox(rows=1, files=files)
    runs = {
        "landing, start-up": bench.landing("one", bench.inbox(rows=1)),
        "landing": bench.landing(f"idle-{files}", inbox),
    }
    for contender in runs.values():
        Contender(contender.command).run()
        contender.out = None
    race(f"Idle at {files:,} deliveries", {"scandir": bench.rival("scandir", inbox), **runs}, bench.rounds)


def history(bench: Bench) -> None:
    """One more small file after 300 deliveries of each of two sources, and after 30,000. Each round adds one."""
    many = max(bench.rows * 3 // 400, 200)
    for keys in ("sequential", "random"):
        shops = {}
        for deliveries in (many // 100, many):
            shop = Shop(bench.folder / f"history-{keys}-{deliveries}", keys)
            shop.build(deliveries)
            shops[f"after {shop.count('orders'):,} deliveries"] = shop
        race_loads(f"One more file, {keys} keys", shops, bench.rounds)


def neighbours(bench: Bench) -> None:
    """One more small file in a lake alone, and beside a million deliveries of other sources."""
    others = bench.rows // 4
    alone, beside = (Shop(bench.folder / f"neighbours-{others}-{name}", "random") for name in ("alone", "beside"))
    if not (first_run := beside.home / "first-run.txt").exists():
        for shop in (alone, beside):
            shutil.rmtree(shop.home, ignore_errors=True)
            shop.build(10)
        ledgers.write_neighbours(beside.home / "lake", others)
        (indexing := Contender(beside.load.command)).run()
        first_run.write_text(f"{indexing.seconds[0]:.1f} s and {indexing.peak_mib:,.0f} MiB")
    race_loads("One more file", {"alone": alone, f"beside {others:,} deliveries": beside}, bench.rounds)
    click.echo(f"\nWhen the lake was built, the one run that indexed those deliveries took {first_run.read_text()}.")


def report(bench: Bench) -> None:
    """`landing report` on a made-up ledger of 10,000 deliveries."""
    days = max(bench.rows // 4000, 2)
    if not (home := bench.folder / f"report-{days}").exists():
        shutil.rmtree(unfinished := bench.folder / "unfinished", ignore_errors=True)
        ledgers.write_daily_feeds(unfinished, days)
        Contender(command_in(unfinished, "run"), exit_status=1).run()  # It writes the indexes. Rejections are open.
        unfinished.rename(home)
    contenders = {form: Contender(command_in(home, "report", f"--out={home}/report.{form}")) for form in FORMS}
    race(f"A report of {days * ledgers.FEEDS:,} deliveries", contenders, bench.rounds, relative=False)
    pages = {form: [home / f"report.{form}", *home.glob(f"report-pages/*.{form}")] for form in FORMS}
    sizes = (f"{form} {sum(page.stat().st_size for page in pages[form]) / 1e6:.1f} MB" for form in FORMS)
    click.echo(f"\nSizes: {', '.join(sizes)}.")


def erasure(bench: Bench) -> None:
    """A year of daily snapshots of 100,000 rows. One customer is in each of them, and another only in the first."""
    days, rows = max(bench.rows * 365 // 4_000_000, 2), bench.rows // 40
    if not (inbox := bench.folder / f"snapshots-{days}-{rows}").exists():
        shutil.rmtree(unfinished := bench.folder / "unfinished", ignore_errors=True)
        data.write(unfinished / "ops", "plain", rows, days)
        for number, path in enumerate(sorted((unfinished / "ops").iterdir())):
            with path.open("a") as file:
                for customer in ("CX000001", "CX000002")[: 1 if number else 2]:
                    file.write(f"OP{customer},K1,{customer},1700,1.00,EUR,2026-03-01T00:00:00Z,true,,chip,Shop\n")
            path.rename(path.with_stem(str(date(2025, 1, 1) + timedelta(number))))
        unfinished.rename(inbox)
    columns = [
        {"name": "day", "type": "date", "from": "path"},
        *({"name": n, "type": t} for n, t in data.COLUMNS.items()),
    ]
    keys = {"files": "ops/{day}.csv", "kind": "snapshot", "business_date": "day", "columns": columns, "settle": "0s"}
    load, home = bench.landing("erasure", inbox, None, **keys), bench.folder / "erasure"
    erase = [LANDING, "erase", *load.command[2:], "--by=desk", "--reason=Benchmark", "--yes"]
    contenders = {"loading": load}
    for title, customer in (("erasing from every day", "CX000001"), ("erasing from one day", "CX000002")):
        certificate = home / f"lake/meta/{customer}.txt"  # It goes with the lake.
        contenders[title] = Contender([*erase, f"--where=customer_id={customer}", f"--certificate={certificate}"])
    race(f"{days:,} snapshots of {rows:,} rows", contenders, bench.rounds)
    agree(days * rows, load)
    rewritten = sum(path.read_text().count('"event":"erased"') for path in (home / "lake/ledger/records").iterdir())
    if rewritten != days + 1:
        raise click.ClickException("Other deliveries were rewritten than those that had the customer.")


def limits(bench: Bench) -> None:
    """Each under a cap of 1 GiB on its address space."""
    contenders = {}
    for number, (title, extreme) in enumerate(EXTREMES.items()):
        inbox = bench.folder / f"extreme-{number}"
        (inbox / "ops").mkdir(parents=True, exist_ok=True)
        (inbox / "ops" / extreme.name).write_bytes(extreme.data())
        columns = [{"name": "a"}, {"name": "b", "type": extreme.kind}]
        run = bench.landing(f"limit-{number}", inbox, columns=columns, max_bad_rows=extreme.max_bad_rows, settle="0s")
        capped = ["/bin/sh", "-c", 'ulimit -v 1048576 && exec "$@"', "sh", *run.command]
        contenders[title] = Contender(capped, run.out, extreme.exit_status)
    race("Limits", contenders, bench.rounds, relative=False)


def start(bench: Bench) -> None:
    imports = Contender([sys.executable, "-c", "import click, rich.console"])
    race(
        "Help",
        {"importing click and rich": imports, "landing --help": Contender([LANDING, "--help"])},
        3 * bench.rounds,
    )


WORKLOADS: dict[str, Callable[[Bench], None]] = {
    each.__name__: each
    for each in (
        main,
        wide,
        dialects,
        jsonl,
        fixed,
        xml,
        pgp,
        sftp,
        postgres,
        kafka,
        tenfold,
        small,
        idle,
        history,
        neighbours,
        million,
        dask,
        verify,
        nightly,
        report,
        erasure,
        profile,
        limits,
        start,
    )
}
