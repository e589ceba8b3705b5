"""Writing to a terminal or a pipe. File names and cells are text here, never markup or control codes."""

import json
import shutil
import sys
import textwrap
from typing import Any

import click


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def hanging(label: str, text: str) -> str:
    """Each line of the text stands under the first. On a terminal, long ones are broken between words."""
    lines = printable(text).split("\n")
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - len(label), 20)
        lines = [part for line in lines for part in textwrap.wrap(line, width, break_on_hyphens=False) or [""]]
    return label + ("\n" + " " * len(label)).join(lines)


def say(text: str = "", **style: Any) -> None:
    click.echo(click.style(printable(text), **style) if style else printable(text))


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_error(message: str) -> None:
    click.echo(printable(message), err=True)
    if "--json" in sys.argv:
        print_json({"ok": False, "error": message})
