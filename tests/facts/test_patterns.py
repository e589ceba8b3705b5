import random

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts import constraints

PLAIN = {"A": "A", "-": "-", r"\.": ".", r"\d": "0123456789", "[A-Z]": "AMZ", "[0-9a-f]": "09af", "[a-]": "a-"}
OTHER = {".": "x.", "A?": "A", "[^a]": "b", "é": "é", "A|B": "AB", "A{02}": "A", r"\\d": "d", "[]a]": "a"}
SPOILT = ["", "/", ":", "[", "g", "é", "\n", "\0", "00"]


def test_cells_match_a_pattern_exactly_where_re2_says_so(monkeypatch):
    chance, fitted, all_fit = random.Random(17), [], constraints._all_fit
    monkeypatch.setattr(constraints, "_all_fit", lambda *given: fitted.append(all_fit(*given)) or fitted[-1])
    for _ in range(400):
        pattern, places = "", []
        for _ in range(chance.randint(1, 3)):
            token, characters = chance.choice([*(OTHER if chance.random() < 0.1 else PLAIN).items()])
            times = chance.choice([1, 1, 2, 11]) if token in PLAIN else 1
            pattern, places = pattern + token + f"{{{times}}}" * (times > 1), places + [characters] * times
        cells = ["".join(map(chance.choice, places)) for _ in range(chance.choice([66, 130, 150]))]
        for at in chance.choices([0, -1, chance.randrange(len(cells))], k=chance.choice([0, 1, 1, 2])):
            cell, place = cells[at] or "", chance.randrange(len(places))
            cells[at] = chance.choice([None, "", *(cell[:place] + text + cell[place + 1 :] for text in SPOILT)])
        values = pa.array(["before", *cells, "after"])[1:-1]
        assert constraints.matching(values, pattern) == pc.match_substring_regex(values, f"^(?:{pattern})$"), pattern
    assert min(fitted.count(True), fitted.count(False)) > 50
