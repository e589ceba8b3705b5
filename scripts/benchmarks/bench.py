"""What all workloads share: their files, their contenders, and the check that the outputs agree."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import duckdb
import yaml

from benchmarks import data
from benchmarks.rivals import Columns, sql_types
from benchmarks.timing import LANDING, Contender


@dataclass
class Bench:
    folder: Path
    rows: int
    rounds: int
    rivals_python: str

    def inbox(self, form: data.Form = "plain", rows: int = 0, files: int = 1) -> Path:
        name = f"{form}-{rows or self.rows}-{files}".replace(" ", "-")
        return self.made(name, lambda folder: data.write(folder, form, rows or self.rows, files))

    def made(self, name: str, write: Callable[[Path], None]) -> Path:
        """Return the inbox of this name. If it is not there yet, `write` fills its one folder."""
        if not (inbox := self.folder / name).exists():
            shutil.rmtree(unfinished := self.folder / "unfinished", ignore_errors=True)
            write(unfinished / "ops")
            unfinished.rename(inbox)
            time.sleep(2)  # Until the files have settled.
        return inbox

    def landing(
        self, name: str, inbox: Path, /, changes: dict[str, dict[str, Any]] | None = None, **keys: Any
    ) -> Contender:
        home = self.folder / name
        (home / "manifests").mkdir(parents=True, exist_ok=True)
        described = [{"name": n, "type": kind, **(changes or {}).get(n, {})} for n, kind in data.COLUMNS.items()]
        manifest = {"source": "ops", "files": "ops/*", "columns": described, **keys}
        if "tables" in keys:
            del manifest["columns"]
        if not manifest["files"]:
            del manifest["files"]
        (home / "manifests/ops.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
        places = {"manifests": home / "manifests", "inbox": inbox, "lake": home / "lake"}
        return Contender([LANDING, "run", *(f"--{key}={path}" for key, path in places.items())], home / "lake")

    def rival(self, tool: str, inbox: Path, columns: Columns = data.COLUMNS) -> Contender:
        home, script = self.folder / tool.replace(" ", "-"), str(Path(__file__).with_name("rivals.py"))
        arguments = [tool, str(inbox / "ops"), str(home / "out"), json.dumps(columns)]
        return Contender([self.rivals_python, "-P", script, *arguments], home)


def summary(contender: Contender, where: str = "true", columns: Columns = data.COLUMNS) -> tuple[int, int]:
    """The number of rows, and a sum of their hashes. Empty text counts as NULL, which other tools make of it."""
    files = [
        str(path)
        for path in (contender.out or Path()).rglob("*.parquet")
        if not {"raw", "meta", "quarantine", "dlt-state"} & {*path.parts}
    ]
    values = ", ".join(f"nullif({n}, '')" if of == "varchar" else f"{n}::{of}" for n, of in sql_types(columns).items())
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("set enable_progress_bar = false")
        [(rows, total)] = connection.execute(
            f"select count(*), sum(hash({values})) from read_parquet(?) where {where}", [files]
        ).fetchall()
    return rows, total


def agree(rows: int, *contenders: Contender, where: str = "true", columns: Columns = data.COLUMNS) -> None:
    found = {summary(contender, where, columns) for contender in contenders}
    if len(found) > 1 or found.pop()[0] != rows:
        raise click.ClickException("The outputs do not agree.")
