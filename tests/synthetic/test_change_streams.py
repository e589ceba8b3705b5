"""The how-to on change streams is run as a reader would run it."""

from tests.test_docs import blocks, shell

HOW_TO = ("docs/change-streams.md", "How to land a stream")


def test_the_how_to_gives_what_it_shows(tmp_path):
    done = shell(blocks(*HOW_TO, "sh"), tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    shown = "".join(blocks(*HOW_TO, "text")).splitlines()
    assert shown
    assert [line for line in shown if line not in done.stdout.splitlines()] == []
