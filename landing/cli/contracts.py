"""The commands for writing and reviewing manifests. None of them needs an inbox or a lake."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from landing.cli.options import json_option, with_project
from landing.cli.output import print_json, say

if TYPE_CHECKING:
    from landing.project import Project

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--domain-map", metavar="FILE", type=_FILE, help="A list of the expected sources, owners and columns.")
@with_project("manifests")
@json_option
def lint(project: "Project", domain_map: Path | None, as_json: bool) -> None:
    """Check the manifests by themselves, for CI.

    Exits 2 for a manifest that `run` would refuse or a bad domain map, and 1 for globs that overlap or differences
    from the map.

    \b
    Example:
      landing lint --domain-map domains.yaml
    """
    from landing import lint as linting
    from landing.facts.wording import count

    found = linting.lint(project.manifests_folder, domain_map)
    if as_json:
        print_json(found.to_json())
    else:
        for said in (*found.mistakes, *found.findings):
            say(said)
        mistakes, findings = count(len(found.mistakes), "mistake"), count(len(found.findings), "other finding")
        say(f"{count(found.files, 'manifest')}: {f'{mistakes}, {findings}' if found.exit_status else 'clean'}.")
    sys.exit(found.exit_status)


@click.command()
@click.argument("old", type=_FILE)
@click.argument("new", type=_FILE)
@json_option
def diff(old: Path, new: Path, as_json: bool) -> None:
    """Name each change between two manifests as compatible or breaking.

    Exits 1 if the new version does not cover the changes, as `run` would refuse it.

    \b
    Example:
      landing diff <(git show main:manifests/consents.yaml) manifests/consents.yaml
    """
    from landing.manifest.changes import changes, version_problem
    from landing.manifest.loader import read_manifest

    before, after = read_manifest(old), read_manifest(new)
    found, problem = changes(before, after), version_problem(before, after)
    if as_json:
        listed = [{"change": change.said, "breaking": change.breaking} for change in found]
        versions = {"old_version": before.version, "new_version": after.version}
        print_json({"ok": not problem, **versions, "changes": listed, "problem": problem})
    else:
        for change in found:
            say(f"{'breaking' if change.breaking else 'compatible':<10}  {change.said}")
        covered = f"Version {after.version} covers the changes." if found else "Nothing changes."
        say(f"{after.place('version')}, version: {problem}." if problem else covered)
    sys.exit(bool(problem))


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Changes nothing: the schema is one JSON document.")
def schema(as_json: bool) -> None:
    """Print the manifest's JSON Schema, for editors.

    \b
    Example:
      landing schema > manifest.schema.json
    """
    from landing.manifest.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


COMMANDS = (lint, diff, schema)
