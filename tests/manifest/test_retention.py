from datetime import date

import pytest

from landing.errors import ManifestError
from landing.manifest import parse_manifest
from landing.manifest.changes import changes, version_problem


def retaining(text):
    return parse_manifest(f"source: s\nfiles: '*.csv'\nretain: {text}\ncolumns: [{{name: a}}]")


@pytest.mark.parametrize(
    ("text", "day", "last"),
    [
        ("1d", "2026-12-31", "2027-01-01"),
        ("7y", "2019-03-14", "2026-03-14"),
        ("1y", "2024-02-29", "2025-02-28"),
        ("4 years", "2024-02-29", "2028-02-29"),
        ("1mo", "2024-01-31", "2024-02-29"),
        ("18 months", "2026-06-30", "2027-12-30"),
        ("999999999d", "2026-01-01", "9999-12-31"),
        ("1mo", "9999-12-01", "9999-12-31"),
    ],
)
def test_the_last_day_follows_the_calendar(text, day, last):
    assert retaining(text).retain.last_day(date.fromisoformat(day)) == date.fromisoformat(last)


@pytest.mark.parametrize("text", ["7", "7m", "0d", "-1y", "1.5y", "1y 6mo", "", "[7y]", "forever"])
def test_anything_but_a_whole_number_and_a_unit_is_refused(text):
    with pytest.raises(ManifestError, match=r"line 3, retain: write a whole number"):
        retaining(text)


def test_a_change_needs_no_new_major_version():
    old, new = retaining("7 years"), retaining("18mo")
    assert (str(old.retain), str(new.retain)) == ("7y", "18mo")
    assert (changes(old, new), version_problem(old, new)) == ([("`retain` changed", False)], None)
