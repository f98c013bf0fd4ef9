"""A list of changed paths, as git prints it or a person types it."""

import codecs
import re

from buildimpact.errors import InputError
from buildimpact.sources.source import refuse_utf16

_STATUS_LINE = re.compile(r"(?:[ADMTUX]|[RC]\d{1,3}|:[0-7]{6} [^\t]*|[-\d]+\t[-\d]+)\t")
_STATUS_FIELD = re.compile(r"[ADMTUX]|[RC]\d{1,3}")
_PORCELAIN_LINE = re.compile(r"(?:[ ADMR][ ADMR]|\?\?) \S")
_SEVERAL = re.compile(r"(?i)\.(?:[ch]|cc|hh|[ch]pp|[ch]xx)[\"']?(?:\s*[,;]\s*|\s+)\S+\.\w")
_NAMES_ONLY = "List only paths, one on each line, as `git diff -z --no-renames --name-only BASE HEAD` does."


def parse_changed(text: str, label: str = "changed") -> tuple[str, ...]:
    """Paths separated by NULs, or by lines with git's quoting.

    A list of another shape is refused: its entries would match no file, and the change would seem free.
    """
    if "\0" in text:
        refuse_utf16(text, label)
        paths = text.removesuffix("\n").split("\0")
        if len(paths) > 2 and _STATUS_FIELD.fullmatch(paths[0]):
            raise InputError(f"{label}: the paths have status letters between them", hint=_NAMES_ONLY)
    else:
        paths = [
            _path_on(line, f"{label}:{number}") for number, line in enumerate(re.split("\r\n?|\n", text), 1)
        ]
    return tuple(dict.fromkeys(filter(None, paths)))


def _path_on(line: str, where: str) -> str:
    if _STATUS_LINE.match(line) or (_PORCELAIN_LINE.match(line) and line[:2].strip()):
        raise InputError(f"{where}: the line has git's status before the path", hint=_NAMES_ONLY)
    path = line.strip().rstrip(",;").rstrip()
    if _SEVERAL.search(path) or path.startswith(('["', "diff --git ")):
        raise InputError(f"{where}: the line holds more than a path", hint=_NAMES_ONLY)
    if len(path) < 2 or path[0] != path[-1] or path[0] not in "\"'":
        return path
    path = path[1:-1]
    # Git quotes as C does. Any other backslash is a Windows separator.
    if re.fullmatch(r'(?:[^\\]|\\[0-3][0-7]{2}|\\["\\tn])*', path):
        return codecs.escape_decode(path.encode())[0].decode(errors="replace")
    return path
