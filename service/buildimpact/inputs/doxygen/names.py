"""The names that Doxygen gives its output files.

A file's *key* is the escaped name that its page, its XML and every link to it share: `core_2config_8h`.
It spells the base name, with just enough folders to tell apart the files that share one.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from buildimpact.model.paths import suffixes

# Starts the key of another project's file, which a tag file made known.
EXTERNAL = "$"
# A name of this length or more is cut to HASH_PREFIX characters, and the MD5 of the whole is added.
HASHED_LENGTH = 128
HASH_PREFIX = 96

_CHARACTERS = {
    "__": "_",
    **{f"_{code}": character for code, character in zip("123456789", ":/<>*&|.!", strict=True)},
    **{f"_0{code}": character for code, character in zip("0123456789", ", {}?^%()+", strict=True)},
    **{f"_0{code}": character for code, character in zip("abcdefghijkl", "=$\\@][#\"~';`", strict=True)},
}
_CODES = {character: code for code, character in _CHARACTERS.items()}
# Only well-formed UTF-8 counts as bytes: in a case-folded name, `_x86` is `X86`.
_BYTE = "(?:_x[89AB][0-9A-F])"
_CODE = re.compile(
    rf"(_x[CD][0-9A-F]{_BYTE}|_xE[0-9A-F]{_BYTE}{{2}}|_xF[0-4]{_BYTE}{{3}})|_0[0-9a-l]|_[_1-9a-z]"
)
_LINK = re.compile(r"(?:\.\./\.\./)?(?:d[0-9a-f]/d[0-9a-f]{2}/)?([^/]+)")
_COUNTER = re.compile(r"a([0-9]{5,9})")
_HASH = re.compile(r"[0-9a-f]{32}")


def decode(key: str) -> str:
    """The name that a key spells, whether or not CASE_SENSE_NAMES was set."""
    return _CODE.sub(_decode_one, key)


def _decode_one(code: re.Match[str]) -> str:
    if code[1]:
        return bytes.fromhex(code[1].replace("_x", "")).decode(errors="replace")
    return _CHARACTERS.get(code[0]) or code[0][1].upper()


def encode(name: str, *, fold_case: bool, escape_unicode: bool = True) -> str:
    def encode_one(character: str) -> str:
        if not character.isascii():
            return "".join(f"_x{byte:02X}" for byte in character.encode()) if escape_unicode else character
        return f"_{character.lower()}" if fold_case and character.isupper() else character

    return "".join(_CODES.get(character) or encode_one(character) for character in name)


def spellings(path: str) -> Iterator[str]:
    """Every key that the file at `path` may have, before hashing, longest first."""
    for name in suffixes(path):
        yield from dict.fromkeys(
            encode(name, fold_case=fold_case, escape_unicode=escape_unicode)
            for fold_case in (False, True)
            for escape_unicode in (True, False)
        )


def shorten(name: str) -> str:
    data = name.encode()
    if len(data) < HASHED_LENGTH:
        return name
    return data[:HASH_PREFIX].decode(errors="replace") + hashlib.md5(data, usedforsecurity=False).hexdigest()


def is_hashed(key: str) -> bool:
    return len(key.encode()) >= HASHED_LENGTH and _HASH.fullmatch(key[-32:]) is not None


def counter(key: str) -> int | None:
    """The number in a key of SHORT_NAMES."""
    found = _COUNTER.fullmatch(key)
    return int(found[1]) if found else None


def spelled_name(key: str) -> str | None:
    """The name in a key, unless it is a counter or a hash, or Doxygen broke its UTF-8."""
    return None if counter(key) is not None or is_hashed(key) or "\ufffd" in key else decode(key)


def printable(name: str) -> str:
    """ALLOW_UNICODE_NAMES can put invalid UTF-8 in a name. Spell it alike on disk and inside files."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="replace"))


def stem(file_name: str) -> str:
    """A key holds no dot, so all from the first one is HTML_FILE_EXTENSION, even when doubled."""
    return printable(file_name.partition(".")[0])


def page_key(page_stem: str) -> str:
    """A file's page and its source listing are one file. `__source` is a name that ends in `_source`."""
    while page_stem.endswith(("_source", "-source")) and not page_stem.endswith("__source"):
        page_stem = page_stem[:-7]
    return page_stem


def link_key(link: str) -> str:
    """The key in a link of a map (`REF$dX/dXX/NAME_source.EXT`), or of a page or SVG (no `REF$`)."""
    tag_file, dollar, target = link.partition("#")[0].partition("$")
    if not dollar:
        tag_file, target = "", unquote(tag_file, errors="surrogateescape")
    ours = not tag_file and _LINK.fullmatch(target)
    return ("" if ours else EXTERNAL) + page_key(stem(target.rpartition("/")[2]))


def is_listing(link: str) -> bool:
    """Whether a link leads to a file's source listing rather than to its page."""
    name = stem(link.rpartition("/")[2])
    return page_key(name) != name
