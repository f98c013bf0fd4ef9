"""Whether an answer still says all that an earlier release's said."""

import math

# The wording of these is not public, so they only have to say something where they did.
_PROSE = ("message", "reason", "caveat", "detail", "hint")


def differences(old, new, place, ignored=()):
    """A line for each value that is gone or changed. Fields and warnings may have been added."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            if name not in new:
                yield f"{place} {name}: is gone"
            elif name not in ignored:
                before, after = _comparable(name, old[name], new[name])
                yield from differences(before, after, f"{place} {name}", ignored)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{position}]", ignored)
    elif not _same(old, new):
        yield f"{place}: was {old!r}, is {new!r}"


def _comparable(name, old, new):
    if name in _PROSE:
        return bool(old), bool(new)
    if name == "warnings":
        codes = {each["code"] for each in old}
        return codes, codes & {each["code"] for each in new}
    return old, new


def _same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new)
    return old == new
