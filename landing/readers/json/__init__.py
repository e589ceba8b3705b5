"""The reader for a JSON document of objects, and the parsing that the `jsonl` reader shares with it.

`document` finds the records, `array` cuts them apart, and `objects` turns them into blocks.
msgspec says which records are valid (`records`), and numpy finds the byte ranges of their keys and values
(`structural_index`, `members`, `locate`). `uniform` does both more quickly for flat records of one shape. No number is
ever parsed: `cells` slices the values out as text. `keys` maps keys to columns and checks a file's keys.
"""

from landing.readers.json.document import read

__all__ = ["read"]
