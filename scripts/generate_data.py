"""Write a made-up bank's manifests and files, or check that a folder still holds them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from landing.errors import LandingError, UsageError
from landing.synthetic import Recipe, differences, read_listing, write


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--seed", type=int, help=f"The same seed gives the same bytes.  [default: {Recipe.seed}]")
@click.option("--days", type=int, help=f"Days of files, from 2 March 2026.  [default: {Recipe.days}]")
@click.option("--rows", type=int, help=f"Card operations on a typical weekday.  [default: {Recipe.rows}]")
@click.option("--out", default="demo", show_default=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--faults", is_flag=True, default=None, help="Plant one fault for each fact that a file can break.")
@click.option("--check", is_flag=True, help="Write nothing; regenerate, and exit 1 if a file in OUT differs.")
def main(out: Path, check: bool, **options: Any) -> None:
    """Write a small bank to OUT/manifests and OUT/inbox, and list its files and faults in OUT/generated.json.

    With --check, options that are left out are taken from that list.

    \b
    Example:
      python scripts/generate_data.py --seed 7 --faults --out /tmp/bank
    """
    given = {name: value for name, value in options.items() if value is not None}
    try:
        if check:
            raise SystemExit(_check(out, given))
        listing = write(Recipe(**given), out)
        click.echo(f"{out} has {len(listing.files):,} generated files and {len(listing.faults)} planted faults.")
    except LandingError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(error.exit_status) from None


def _check(out: Path, given: dict[str, Any]) -> int:
    if not out.is_dir():
        raise UsageError(f"There is no folder {out} to check. Name it with --out.")
    listing = read_listing(out)
    wrong = differences(replace(listing.recipe if listing else Recipe(), **given), out)
    click.echo("\n".join(f"{path} {how}" for path, how in wrong.items()) or f"Every file in {out} is as generated.")
    return 1 if wrong else 0


if __name__ == "__main__":
    main()
