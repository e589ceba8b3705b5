"""A made-up bank whose files are the same for the same seed, for the demo and for tests."""

from pathlib import Path

from landing.synthetic.folder import differences, write
from landing.synthetic.listing import read_listing
from landing.synthetic.people import DISPUTED_CUSTOMER
from landing.synthetic.recipe import Recipe

__all__ = ["DISPUTED_CUSTOMER", "Recipe", "differences", "read_listing", "write", "write_demo"]


def write_demo(folder: Path) -> None:
    """Write folder/manifests and a clean folder/inbox. Raises UsageError if the folder is someone's project."""
    write(Recipe(), folder)
