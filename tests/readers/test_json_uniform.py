"""The quick way for flat records of one shape, against the way that takes any record."""

import json
import random
from unittest.mock import patch

import numpy as np
import pytest

from landing.manifest import Limits
from landing.readers import Unacceptable
from landing.readers.json import locate, uniform
from landing.readers.json.members import Values
from landing.readers.json.records import Records
from landing.readers.lines import line_starts
from tests.manifests import col
from tests.readers.json_reading import file_of, read_json

KEYS = ["a", "A", "b", "", "é", r"\u0061", r"\"", ":", r"\":", ".*", r"\\"]
SCALARS = [
    *("null", "true", "false", "0", "-0", "1.10", "-12e+3", "1E400", "9" * 30, '""', '"é😀\x7f"', '":"', '","'),
    *(r'"\":"', r'"\\"', r'"\/\b\f\n\r\t"', r'"\u0000\uD7fF\ue000"', r'"\uD83d\uDE00"', '"null"', r'"},{\"a\":"'),
]
NEAR_MISSES = [
    *(
        "01",
        "-",
        "+1",
        "1.",
        ".5",
        "1e",
        "1 2",
        "NaN",
        "True",
        "nul",
        "",
        '"',
        '"\t"',
        '"\0"',
        '"a"b"',
        r'"\"',
        r'"\x"',
    ),
    *(r'"\u12"', r'"\u12g4"', r'"\ud800"', r'"\udc00"', r'"\ud800\u0041"', r'"\udc00\ud800"', r'"\U0041"', '"\n"'),
    *("[1]", '{"a":1}', " 1", "1\f", '1,"c":2', '1}{"a":1', '1}\n{"a":1', "1\n"),
]
STYLES = [("{", ":", ",", "}"), ("{", ": ", ", ", "}"), ("{ ", " : ", "\t, ", " }"), ("{\n ", ": ", ",\n ", "\n}")]


def outcome(text, type, fewest_objects):
    columns = [col("b", optional=True), col("a", "json", optional=True)]
    with patch.object(uniform, "_FEWEST_OBJECTS", fewest_objects), patch.object(uniform, "_WINDOW_BYTES", 16):
        try:
            result = read_json(text, columns, type, extra_columns="keep")
        except Unacceptable as error:
            return str(error)
    return result.rows, result.extras, result.lines, result.texts, result.broken


def record(keys, values, style=STYLES[0]):
    opening, colon, comma, closing = style
    return opening + comma.join(f'"{key}"{colon}{value}' for key, value in zip(keys, values, strict=True)) + closing


def split(records):
    data = file_of(records, "jsonl").encode()
    objects = Values(np.arange(len(records)), Records(data, line_starts(data), 1, are_lines=True).values())
    return uniform.split_uniform(objects, Limits())


@pytest.mark.parametrize("type", ["jsonl", "json"])
def test_records_of_one_shape_are_read_as_any_others_are(type):
    chance, taken = random.Random(1), []

    def noted(*arguments):
        taken.append(uniform.split_uniform(*arguments))
        return taken[-1]

    for _ in range(60):
        keys, style = chance.choices(KEYS, k=chance.randint(1, 3)), chance.choice(STYLES)
        records = [record(keys, chance.choices(SCALARS, k=len(keys)), style) for _ in range(4)]
        records.insert(chance.randint(0, 4), chance.choice([*records * 3, "", " ", "null", "{}", records[0] * 2]))
        text = file_of(records, type)
        with patch.object(locate, "split_uniform", noted):
            quick = outcome(text, type, 1)
        assert quick == outcome(text, type, 100), text
    assert sum(members is not None for members in taken) >= 20


@pytest.mark.parametrize("place", [0, 1])
def test_a_value_that_is_nearly_a_scalar_is_read_as_it_is_in_any_other_file(place):
    for value in NEAR_MISSES:
        records = [record("ba", "12")]
        records.insert(place, record("ba", ["1", value]))
        text = file_of(records, "jsonl")
        assert outcome(text, "jsonl", 1) == outcome(text, "jsonl", 100), value


def test_what_python_writes_takes_the_quick_way():
    members = split([json.dumps({"n": number, "name": 'é "x": 😀'}) for number in range(2000)])
    assert members["n"].ranges.texts().to_pylist() == [str(number) for number in range(2000)]


def test_messages_that_are_an_object_only_together_are_not_taken_for_two():
    messages = [b'{"a":1,\n"bb":2}\n'] * 2000 + [b'{"a":":",\n', b'"bb":":"}\n']
    records = Records(b"".join(messages), np.cumsum([0, *map(len, messages)]), 1, are_lines=True)
    assert uniform.split_uniform(Values(np.arange(len(records)), records.values()), Limits()) is None


def test_a_shape_that_is_too_large_for_the_automaton_is_left_to_the_other_way():
    assert split([json.dumps({f"key {number}": 0 for number in range(100)})] * 2000) is None


def test_the_limit_on_keys_holds_for_records_of_one_shape():
    with pytest.raises(Unacceptable, match="Line 1 takes the number of keys past 2"):
        read_json(file_of([record("abc", "123")] * 2000, "jsonl"), extra_columns="keep", limits={"columns": 2})
