import pytest

from landing.manifest.globs import compile_glob, reaches


@pytest.mark.parametrize(
    ("glob", "matched", "unmatched"),
    [
        ("a/*.csv", ["a/x.csv", "A/X.CSV", "a/two\nlines.csv"], ["a/b/x.csv", "a/x.csv.gz", "a/xcsv"]),
        ("a/**/*.csv", ["a/x.csv", "a/b/c/x.csv"], ["ab/x.csv"]),
        ("a/**", ["a/x", "a/b/x"], ["b/x"]),
        ("a/[0-9]?(1).csv", ["a/1x(1).csv"], ["a/xx(1).csv", "a/1/(1).csv"]),
        ("[!_]*", ["x"], ["_x"]),
    ],
)
def test_glob(glob, matched, unmatched):
    assert [name for name in matched + unmatched if compile_glob(glob).fullmatch(name)] == matched


def test_a_name_captures_as_little_as_it_can():
    assert compile_glob("BAL_{day}_*.csv").fullmatch("BAL_20260302_a_b.csv")["day"] == "20260302"


def test_a_glob_reaches_only_folders_that_could_hold_a_match():
    assert [reaches("a/*/x.csv", folder) for folder in ("a/", "A/b/", "a/b/c/", "b/")] == [True, True, False, False]
    assert reaches("a/**/x.csv", "a/b/c/")
