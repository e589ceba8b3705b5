import base64
import random
import uuid
from collections import Counter

import pyarrow as pa
import pytest

from landing.facts.masking import in_the_clear, looks

MASKED = "****1234|XXXX-XXXX-XXXX-1234|4111 11** **** 1111|411111xxxxxx1111|j***@example.org|L*|xxx-xx-1234|•••• 1234"
SHORTENED = "[REDACTED]|...1234|1234|ending in 1234|Z. Q.|DE89 3704 00XX XXXX XX30 00|1980-XX-XX|-| |"
TOKENS = "tok_visa|cus_NffrFeUfNV2Hib|$2b$12$R9h/cIPz0gi.URNNX3kh2O|sha256:9f86d0|DE893704004405320130001234567890"
NUMBERS = "9999000000000004|9999 0000 0000 0004|9999000000000004*|XXXX 9999-0000-0000-0004|078-05-1120|+44 7700 900123"
ACCOUNTS = "GB82WEST12345698765432|DE89370400440532013000|de89370400440532013000|DE89 3704 0044 0532 0130 00|123"
PEOPLE = "zelda@example.org|maxx@example.org|Zelda Quist|Zelda|Quist-Birchwood|zelda_quist1980|李明|C000000012345"
OTHER_MASKS = (
    "Visa 1234|x1234|------------1234|Mastercard (1234)|<deleted>|ANONYMISED|vault:v1:8SDd3WHD==|EB624DBE56EB6620"
)
OTHER_MASKS += "|{123e4567-e89b-12d3-a456-426614174000}"
DISGUISED = "4111111111111111=25121011234|4111111111111111D2512101|tok_4111111111111111|GB29-NWBK-6016-1331-9268-19"
DISGUISED += "|DE89370400440532013000/COBADEFFXXX|zelda@hiddenvalley.com|12 Hidden Lane|4111.1111.1111.1111 ***"
SPELLINGS = {
    "hex": lambda data: data.hex()[:12],
    "upper-case hex": lambda data: data.hex()[:16].upper(),
    "base32": lambda data: base64.b32encode(data).decode()[:26],
    "digits": lambda data: f"tok_{int.from_bytes(data) % 10**16:016}",
}


def clear(texts, block_size=10**6):
    counts = Counter()
    for start in range(0, len(texts), block_size):
        counts.update({look: count for look, _, count in looks(pa.array(texts[start : start + block_size], "string"))})
    return sum(counts[look] for look in in_the_clear(counts))


def test_masks_and_tokens_are_not_in_the_clear():
    assert clear([None, *f"{MASKED}|{TOKENS}|{SHORTENED}|{OTHER_MASKS}".split("|")]) == 0


def test_real_values_are():
    texts = f"{NUMBERS}|{ACCOUNTS}|{PEOPLE}|{DISGUISED}".split("|")
    assert [text for text in texts if not clear(["****1234", text])] == []


def test_no_hash_among_many_looks_real():
    draw = random.Random(1).randbytes
    spellings = (bytes.hex, lambda data: data.hex().upper(), lambda data: base64.b64encode(data).decode())
    hashes = [spell(draw(size)) for spell in spellings for size in (16, 20, 32) for _ in range(3000)]
    assert clear([*hashes, *(str(uuid.UUID(bytes=draw(16))) for _ in range(3000))]) == 0


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_tokens_that_look_real_by_chance_pass_among_their_like(spell):
    draw = random.Random(1).randbytes
    tokens = [spell(draw(20)) for _ in range(30_000)]
    assert (clear(tokens), clear(tokens[:60], block_size=1)) == (0, 0)
    assert (clear([*tokens[:50], "4111111111111111"]), clear([*tokens, "Zelda Quist", "555-123-4567"])) == (1, 2)


def test_a_few_tokens_do_not_excuse_many_real_values():
    assert clear(["EB624DBE56EB6620", "9999000000000004", "9999000000000012"]) == 2
