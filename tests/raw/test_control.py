from decimal import Decimal

import pytest

from landing.raw.control import BadControl, Claims, control_files, parse_control

SHA, OTHER = "ab" * 32, "cd" * 32


@pytest.mark.parametrize(
    "text",
    [
        f"{SHA}  a.csv\n",
        f"\ufeff{SHA.upper()} *A.CSV\r\n",
        f"{SHA}\n",
        f"# sums\n{OTHER}  b.csv\n\n{SHA}  ./a.csv\n",
        f"{OTHER}  b.csv\n{SHA}  C:\\export\\a.csv\n",
        f"{OTHER}  old/a.csv\n{SHA}  a.csv\n",
        f"SHA256 (a.csv) = {SHA}\n",
        f"SHA2-256(a.csv)= {SHA}\n",
        f'{{"SHA256": "{SHA.upper()}", "sent_by": "export job"}}',
    ],
)
def test_each_form_gives_the_files_sum(text):
    assert parse_control(text.encode(), "feed/a.csv", shared=True) == Claims([(("sha256",), SHA)])


def test_a_list_that_leaves_the_file_out_says_nothing_of_it():
    text = f"{SHA}  b.csv\n".encode()
    assert parse_control(text, "feed/a.csv", shared=True) is None
    assert parse_control(text, "feed/a.csv", shared=False) == Claims([(("sha256",), SHA)])


def test_json_totals_keep_their_digits():
    claims = parse_control(b'{"rows": "2", "bytes": 9, "totals": {"a": 90071992547409.93}}', "a.csv", shared=False)
    assert claims == Claims([], 9, 2, {"a": Decimal("90071992547409.93")})


@pytest.mark.parametrize(
    "data",
    [b"Zebediah", b"abc  a.csv", b'{"rows": 1', b'{"count": 1}', b'{"rows": -1}', b'{"rows": true}', b'{"md5": 1}',
     b'{"totals": [1]}', b'{"totals": {"a": "1,5"}}', b'{"totals": {"a": 1e999999}}', SHA.encode("utf-16")],
)  # fmt: skip
def test_a_control_file_that_cannot_be_understood_releases_nothing(data):
    with pytest.raises(BadControl) as raised:
        parse_control(data, "a.csv", shared=False)
    assert "Zebediah" not in str(raised.value)


def test_names():
    assert control_files("{name}.SHA256", "Feed/{A}.csv") == ["feed/{a}.csv.sha256"]
    assert control_files("{stem}.json", "a.csv.gz") == ["a.csv.json", "a.json"]
