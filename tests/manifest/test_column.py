from tests.manifests import col, manifest


def test_only_a_shape_is_shown_unless_the_column_says_it_is_not_personal():
    [undeclared], [public] = (manifest([column]).columns for column in (col("a"), col("b", pii=False)))
    assert undeclared.show("Zoë 1984-李🙂") == 'a value shaped "aaa 9999-aa"'
    assert public.show("Zoë\x1b[2J") == r'"Zoë\x1b[2J"'
    assert public.show("x" * 1000) == f'"{"x" * 40}…"'
