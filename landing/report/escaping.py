"""Keeping text that suppliers and manifests wrote as text: nothing in it may become markup, a link or invisible."""

import re
import unicodedata

_WORD_OR_MARK = re.compile(r"[^\s|`]+|[|`]")
_LINKABLE = re.compile(r"@|//|www\.|\.[^\W\d_]{2}|\d\.\d+\.\d+\.\d|#\d|:[\w+-]+:|mailto:|xmpp:", re.IGNORECASE)
_PUNCTUATED = re.compile(r"""([("]*)(.+?)([)",.;:?]*)""")
_MARKUP = re.compile(r"[\\*\[\]<>&~$#!{}^]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))(?<!\d[-+=])")
_ENTITIES = {"|": "&#124;", "`": "&#96;"}


def visible_name(text: str) -> str:
    """With control characters, direction marks and odd spaces spelled out, so that no name passes for another."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def visible_prose(text: str) -> str:
    """The same, except that line ends and a language's own spaces stay."""
    if text.isprintable():
        return text
    return "".join(c if c == "\n" or unicodedata.category(c) == "Zs" else visible_name(c) for c in text.strip())


def markdown(text: str) -> str:
    """One line that reads as the text in a paragraph, a list item, a heading or a table's cell."""
    line = visible_prose(text).replace("\n", " ").strip()
    return _STARTS_A_BLOCK.sub(r"\1\\\2", _WORD_OR_MARK.sub(lambda found: _markdown_word(found[0]), line))


def _markdown_word(word: str) -> str:
    if word in _ENTITIES:  # Renderers disagree on backslashes before these, in tables and beside code.
        return _ENTITIES[word]
    if _LINKABLE.search(word) and (parts := _PUNCTUATED.fullmatch(word)):
        # GitHub links an address even when its punctuation is escaped. Only code is left alone.
        return f"{parts[1]}`{parts[2]}`{parts[3]}" if _LINKABLE.search(parts[2]) else f"`{word}`"
    return _MARKUP.sub(r"\\\g<0>", word)
