"""Why a record is bad, or reading has to stop. Nothing here quotes the file."""

MALFORMED = (
    "The line is not one whole JSON value. Ask for a corrected file, or if the file is one array, "
    "set `format.type: json`."
)
NOT_AN_OBJECT = "The record is not a JSON object. Check `format.type`, or ask for a corrected file."
TOMBSTONE = (
    "The record is null, not an object. If it is a change stream's tombstone, "
    "set `format.tombstones: keep` to load it as a row of NULLs."
)
REPEATED_KEY = "The record has a key more than once. Ask the supplier to give each key once."


def two_keys(name: str) -> str:
    return (
        f"The record has two keys for {name} (letter case and surrounding spaces are ignored). "
        "Ask the supplier to give it once, or check the column's `aliases`."
    )


def no_object_at(path: str) -> str:
    return f"A column's `path` leads into {path}, which is neither an object nor null. Read it with `type: json`."


class Halt(Exception):
    """The record at this index ends the reading. The cause is worded to follow the record's place."""

    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


def too_deep(limit: int) -> str:
    return f"is nested more than {limit:,} deep. If that is expected, raise `limits.nesting`."


def too_many_keys(limit: int) -> str:
    return f"takes the number of keys past {limit:,}. If that is expected, raise `limits.columns`."


TOO_DEEP_TO_CHECK = "is nested too deeply to be checked, although `limits.nesting` allows it. Ask for flatter records."
TOO_LONG_TO_HOLD = "is too long for a column to hold, although `limits.record_size` allows it. Ask for smaller records."
BREAKS_THE_ARRAY = "is not valid JSON, or the file is cut short in it. Ask the supplier to send the file again."
