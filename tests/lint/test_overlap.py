from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing.lint.overlap import common_name
from landing.manifest.globs import compile_glob


@pytest.mark.parametrize(
    ("one", "other", "name"),
    [
        ("a/*.csv", "b/*.csv", None),
        ("a/*.csv", "a/*.json", None),
        ("a/*.csv", "A/*", "a/x.csv"),
        ("a/in_*.csv", "a/*_eu.csv", "a/in_eu.csv"),
        ("*.csv", "a/*.csv", None),
        ("**/*.csv", "a/b/*", "a/b/x.csv"),
        ("a/**/b.csv", "a/b.csv", "a/b.csv"),
        ("a/**/b.csv", "a/xb.csv", None),
        ("a/??.csv", "a/???.csv", None),
        ("a/B_{day}.csv", "a/B_.csv", None),
        ("a/B_{day}.csv", "a/*", "a/B_x.csv"),
        ("[a-m]*", "[N-Z]*", None),
        ("[a-m]", "[!a-fh-z]", "G"),
        ("a/.*", "a/*", None),
        ("**", ".in/*", None),
        (".in/*", ".in/a", ".in/a"),
    ],
)
def test_examples(one, other, name):
    assert common_name(one, other) == name


TOKENS = st.sampled_from(["a", "B", "/", "*", "**", "**/", "?", "[ab]", "[!a]", "{}"])
GLOBS = st.lists(TOKENS, min_size=1, max_size=4).map(lambda t: "".join(t).format(*(f"{{n{n}}}" for n in range(4))))
NAMES = [name for size in range(1, 6) for name in map("".join, product("abx/", repeat=size)) if all(name.split("/"))]


@settings(max_examples=300)
@given(GLOBS, GLOBS)
def test_it_agrees_with_trying_every_short_name(one, other):
    def both(name):
        return compile_glob(one).fullmatch(name) and compile_glob(other).fullmatch(name)

    name = common_name(one, other)
    assert both(name) if name else not any(map(both, NAMES))
