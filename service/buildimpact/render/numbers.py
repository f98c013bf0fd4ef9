"""Figures as people read them. Unknown stays None."""

from typing import overload


def count(value: float | None) -> str | None:
    return None if value is None else f"{value:,.0f}"


def counted(value: float, noun: str) -> str:
    return f"{value:,.0f} {noun}{'' if value == 1 else 's'}"


def signed(value: float | None) -> str | None:
    return None if value is None else f"{value:+,.0f}" if value else "0"


def signed_pairs(pairs: int) -> str | None:
    """An include's part in the pairs gained or lost. One that rounds to 0 is still a part."""
    return signed(pairs) if pairs else "<1"


def percent(share: float | None) -> str | None:
    """Never rounds a part to nothing or to the whole."""
    if share is None:
        return None
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@overload
def duration(seconds: float) -> str: ...
@overload
def duration(seconds: None) -> None: ...
def duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    if seconds < 0:
        return f"-{duration(-seconds)}"
    if seconds < 59.95:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60:02} min"


def size(size_bytes: float | None) -> str | None:
    if size_bytes is None:
        return None
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(size_bytes) >= scale:
            return f"{size_bytes / scale:,.1f} {unit}"
    return f"{size_bytes:.0f} B"


def location(path: str, *lines: int | None) -> str:
    """`mesh.h:7`, or `mesh.h:7,12` for an include on two lines."""
    return f"{path}:{','.join(map(str, lines))}" if any(lines) else path
