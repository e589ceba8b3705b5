"""What commands have in common: the three places, `--json`, and the project that they make."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., None]

_PLACES = {
    "manifests": "Folder of manifests.",
    "inbox": "Where suppliers' files arrive.",
    "lake": "Where raw, bronze and the ledger are kept.",
}


def with_project(*used: str) -> Callable[[Command], Command]:
    """Passes a `Project` first. Each command takes all three places, so one alias can serve; help lists `used`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_places(manifests: str | None, inbox: str | None, lake: str | None, **arguments: Any) -> None:
            from landing.cli.progress import progress_bar
            from landing.project import Project

            command(Project(manifests, inbox, lake, progress=progress_bar()), **arguments)

        decorated: Command = with_places
        for name, said in reversed(_PLACES.items()):
            said = f"{said}  [default: $LANDING_{name.upper()} or ./{name}]"
            decorated = click.option(f"--{name}", metavar="PATH", help=said, hidden=name not in used)(decorated)
        return decorated

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
