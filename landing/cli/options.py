"""What commands have in common: the three places, `--json`, and the project that they make."""

from collections.abc import Callable
from datetime import date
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
            from landing.tuning import tune_process

            tune_process()
            scheduler = arguments.pop("scheduler", None)
            command(
                Project(manifests, inbox, lake, scheduler=scheduler, processes=True, progress=progress_bar()),
                **arguments,
            )

        decorated: Command = with_places
        for name, message in reversed(_PLACES.items()):
            message = f"{message}  [default: $LANDING_{name.upper()} or ./{name}]"
            decorated = click.option(f"--{name}", metavar="PATH", help=message, hidden=name not in used)(decorated)
        return decorated

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers do the work.  [default: $LANDING_SCHEDULER]"
)
sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")


def decision_options(command: Command) -> Command:
    by = click.option("--by", metavar="WHO", required=True, help="Who decided. The OS user is recorded too.")
    return by(click.option("--reason", metavar="TEXT", required=True, help="Why. Every report shows it.")(command))


def as_day(context: click.Context, option: click.Parameter, text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("write a day such as 2026-03-14") from None


def as_days(context: click.Context, option: click.Parameter, text: str | None) -> tuple[date, date] | None:
    """Return the first and the last day of a range, or one day twice."""
    if text is None:
        return None
    first, dots, last = text.partition("..")
    try:
        return date.fromisoformat(first), date.fromisoformat(last if dots else first)
    except ValueError:
        raise click.BadParameter("write a day such as 2026-03-14, or a range such as 2026-03-14..2026-03-16") from None


def period_options(command: Command) -> Command:
    since = click.option("--since", metavar="DATE", callback=as_day, help="The first day to cover.")
    return since(click.option("--until", metavar="DATE", callback=as_day, help="The last day to cover.")(command))


show_values_option = click.option(
    "--show-values", is_flag=True, help="Also print the first bad rows, personal data and all."
)


def as_conditions(context: click.Context, option: click.Option, texts: tuple[str, ...]) -> dict[str, str]:
    where = dict(text.split("=", 1) for text in texts if "=" in text)
    if len(where) < len(texts):
        raise click.BadParameter(f"write {option.metavar}, and give each name once")
    return where


where_option = click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    required=True,
    callback=as_conditions,
    help="Repeat it to need all.",
)
