"""Follows a page of the manual as a reader would, from top to bottom, in an empty folder.

- An `sh` block is run by bash, and must succeed. `<!-- exits 1 -->` on the line above says that it ends otherwise, and
  `<!-- not run -->` leaves it out.
- A `text` or `yaml` block right after an `sh` block is all that it prints. Line breaks do not count, and `…` stands for
  any text.
- A `diff` block is an edit of the file that its first line names.

After a message has changed, `python -m tests.manual PAGE…` pastes in the new output where the old no longer matches.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from click.testing import CliRunner

from landing.cli import landing
from landing.errors import LandingError

_BLOCK = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w+)\n(?P<body>.*?)^```\n"
    r"(?:(?<=```\n)\n```(?:text|yaml)\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)

# Starting a process for each command would take most of the time, so bash hands each `landing` back to this one.
_PRELUDE = """
landing() {
  printf '%s\\0' "$PWD" "$@" > "{scratch}/call"; echo >&{calls}
  read -r answer <&{answers}; cat "{scratch}/said"; return "$answer"
}
trap 'pwd > "{scratch}/folder"' EXIT
"""


class Step(NamedTuple):
    block: re.Match
    status: int
    printed: str

    @property
    def expected_status(self):
        return int((self.block["note"] or "exits 0").removeprefix("exits "))

    @property
    def prints_what_is_shown(self):
        if (shown := self.block["shown"]) is None:
            return True
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
        return re.fullmatch(pattern, " ".join(self.printed.split())) is not None


def follow(text, folder):
    """Run a page's commands and make its edits. Yield a step for each `sh` block."""
    for block in _BLOCK.finditer(text):
        if block["language"] == "diff":
            _edit(block["body"], folder)
        elif block["language"] == "sh" and block["note"] != "not run":
            status, printed, folder = run(block["body"], folder)
            yield Step(block, status, printed)


def _edit(diff, folder):
    name, *lines = diff.splitlines(keepends=True)
    path = folder / name.removeprefix("# ").strip()
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert path.read_text().count(old) == 1, f"{diff}\ndoes not fit\n\n{path.read_text()}"
    path.write_text(path.read_text().replace(old, new))


def run(script, folder):
    """Run a script in bash. Return its exit status, what it printed, and the folder in which it ended."""
    (calls, calls_end), (answers_end, answers) = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory() as name, open(f"{name}/printed", "w") as printed:
        scratch, prelude = Path(name), _PRELUDE
        for key, value in {"calls": calls_end, "answers": answers_end, "scratch": name}.items():
            prelude = prelude.replace(f"{{{key}}}", str(value))
        streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
        bash = subprocess.Popen(
            ["bash", "-ec", prelude + script], cwd=folder, pass_fds=(calls_end, answers_end), **streams
        )
        os.close(calls_end)
        os.close(answers_end)
        with bash, open(calls) as asked, open(answers, "w") as answered:
            for _ in asked:
                status, said = _landing(*(scratch / "call").read_text().split("\0")[:-1])
                (scratch / "said").write_text(said)
                print(status, file=answered, flush=True)
        return bash.returncode, (scratch / "printed").read_text(), Path((scratch / "folder").read_text().strip())


def _landing(folder, *arguments):
    """Run one command here, without waiting for files to settle and without changing this process's settings."""
    with (
        contextlib.chdir(folder),
        mock.patch("landing.raw.settle.time"),
        mock.patch("landing.tuning.tune_process"),
    ):
        done = CliRunner().invoke(landing, arguments, prog_name="landing")
    if isinstance(done.exception, LandingError):
        return done.exception.exit_status, f"{done.output}{done.exception}\n"
    if done.exception and not isinstance(done.exception, SystemExit):
        raise done.exception
    return int(done.exit_code), done.output


def _as_on_a_terminal(printed):
    """Break long lines as the command does on a terminal, and leave out what differs from one run to the next."""
    soon = (datetime.now(UTC) + timedelta(days) for days in range(-1, 8))
    days = "|".join(f"{day:%Y.%m.%d}" for day in soon)
    lines = []
    for line in re.sub(rf"[0-9a-f]{{32,}}|(?:{days})(?: \d\d:\d\d)?", "…", printed).splitlines():
        indent = re.match(r" *(?:(?:pass|warn|fail|skip)  \w+ +)?", line).end()
        lines += textwrap.wrap(line, 100, subsequent_indent=" " * indent, break_on_hyphens=False) or [""]
    return "\n".join(lines).strip("\n") + "\n"


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        text = page.read_text()
        with tempfile.TemporaryDirectory() as empty:
            steps = [*follow(text, Path(empty))]
        for step in reversed(steps):
            if step.status != step.expected_status:
                print(f"{page}: this exits {step.status}:\n{step.block['body']}{step.printed}")
            elif not step.prints_what_is_shown:
                start, end = step.block.span("shown")
                text = text[:start] + _as_on_a_terminal(step.printed) + text[end:]
        page.write_text(text)
