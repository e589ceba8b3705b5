import pytest

from tests.readers.reading import read_all, refusal

TEXT = "a,b\r\n1,Zoë\r\n2,é\r\n"

pytestmark = pytest.mark.parametrize("block_bytes", [1, 7, 1 << 20])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32", "cp500", "gb18030"]
)
def test_the_declared_encoding_is_read(encoding, block_bytes):
    result = read_all(TEXT.encode(encoding), format={"encoding": encoding}, block_bytes=block_bytes)
    assert (result.rows, result.layout.lines) == ([("1", "Zoë"), ("2", "é")], 3)


def test_a_bom_is_allowed_where_the_codec_would_keep_it(block_bytes):
    data = "\ufeff1,x\n".encode("utf-16-le")
    assert read_all(data, format={"encoding": "utf-16-le", "header": False}, block_bytes=block_bytes).rows == [
        ("1", "x")
    ]


@pytest.mark.parametrize(
    ("encoding", "bad"),
    [
        ("utf-8", b"\xe9,x\n"),
        ("utf-8", b"\xc3"),
        ("utf-8", b"\xed\xa0\x80\n"),
        ("cp1252", b"\x81\n"),
        ("gbk", b"\x81\n"),
        ("utf-16", b"\x00\xd8\n\x00\n\x00"),
        ("utf-16", b"3"),
    ],
)
def test_a_bad_byte_is_placed(encoding, bad, block_bytes):
    data = ("a,b\r\n" + "1,é\r\n" * 5).encode(encoding) + bad
    message = refusal("readable", data, format={"encoding": encoding}, block_bytes=block_bytes)
    assert message.startswith("Line 7 ")
    assert "format.encoding" in message


@pytest.mark.parametrize(
    ("written", "declared", "named"),
    [
        ("utf-16", "utf-8", "like utf-16,"),
        ("utf-16", "latin-1", "like utf-16,"),
        ("utf-16-le", "utf-8", "like utf-16-le"),
        ("utf-16-be", "utf-8", "like utf-16-be"),
        ("utf-8-sig", "cp1252", "like utf-8"),
        ("utf-16-le", "utf-16", "utf-16-le"),
    ],
)
def test_another_encoding_is_refused_not_detected(written, declared, named, block_bytes):
    message = refusal("readable", "a,b\n1,x\n".encode(written), format={"encoding": declared}, block_bytes=block_bytes)
    assert named in message
    assert "format.encoding" in message
