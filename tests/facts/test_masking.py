import base64
import random
import uuid

import pyarrow as pa

from landing.facts.masking import in_the_clear

MASKED = "****1234|XXXX-XXXX-XXXX-1234|4111 11** **** 1111|411111xxxxxx1111|j***@example.org|L*|xxx-xx-1234|•••• 1234"
SHORTENED = "[REDACTED]|...1234|1234|ending in 1234|Z. Q.|DE89 3704 00XX XXXX XX30 00|1980-XX-XX|-| |"
TOKENS = "tok_visa|cus_NffrFeUfNV2Hib|$2b$12$R9h/cIPz0gi.URNNX3kh2O|sha256:9f86d0|DE893704004405320130001234567890"
NUMBERS = "9999000000000004|9999 0000 0000 0004|9999000000000004*|XXXX 9999-0000-0000-0004|078-05-1120|+44 7700 900123"
ACCOUNTS = "GB82WEST12345698765432|DE89370400440532013000|de89370400440532013000|DE89 3704 0044 0532 0130 00|123"
PEOPLE = "zelda@example.org|maxx@example.org|Zelda Quist|Zelda|Quist-Birchwood|zelda_quist1980|李明|C000000012345"


def clear(texts):
    return pa.array(texts).filter(in_the_clear(pa.array(texts))).to_pylist()


def test_masks_and_tokens_are_not_in_the_clear():
    assert clear([None, *f"{MASKED}|{TOKENS}|{SHORTENED}".split("|")]) == []


def test_real_values_are():
    texts = f"{NUMBERS}|{ACCOUNTS}|{PEOPLE}".split("|")
    assert clear(["****1234", *texts]) == texts


def test_no_hash_among_many_looks_real():
    draw = random.Random(1).randbytes
    spellings = (bytes.hex, lambda data: data.hex().upper(), lambda data: base64.b64encode(data).decode())
    hashes = [spell(draw(size)) for spell in spellings for size in (16, 20, 32) for _ in range(3000)]
    assert clear([*hashes, *(str(uuid.UUID(bytes=draw(16))) for _ in range(3000))]) == []
