"""Find the include that a user types: `a.h -> b.h`, `a.h:b.h`, `a.h b.h`, or `a.h:12` by its line."""

import re
from collections.abc import Callable

from buildimpact.analysis.path_matching import knows
from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.paths import clean
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import examples

# The surest first. A Windows drive's colon separates nothing.
_SEPARATORS = (r"->|→", r"(?<!^[A-Za-z])(?<![\s:][A-Za-z]):|:(?![/\\])", r"\s+")
_MOST_SPLITS = 16


def split_include(typed: str) -> list[Edge]:
    """Each way to read the text as two halves. There are several if a path holds a separator."""
    text = typed.strip()
    gaps = next(filter(None, (list(re.finditer(each, text)) for each in _SEPARATORS)), [])
    halves = [(text[: gap.start()].strip(), text[gap.end() :].strip()) for gap in gaps[:_MOST_SPLITS]]
    if not (splits := [each for each in halves if all(each)]):
        raise _no_include(typed)
    return splits


def existing_include(snapshot: Snapshot, typed: str, find: Callable[[str], str]) -> Edge:
    """The second half is a line, or as for `include_between`. `find` gives the file that a path means."""
    first, second = halves(snapshot, typed)
    includer = find(first)
    if _is_line(second):
        return includer, _included_on(snapshot, includer, int(second.partition(",")[0]))
    return include_between(snapshot, includer, second, find)


def include_between(snapshot: Snapshot, includer: str, second: str, find: Callable[[str], str]) -> Edge:
    """`second` is a name or a path that need only be unique among the file's own includes."""
    includes = snapshot.includes.get(includer, ())
    fitting = [each for each in includes if snapshot.name_of(each) == second] or [
        each for each in includes if f"/{each}".endswith(f"/{clean(second)}")
    ]
    return includer, fitting[0] if len(fitting) == 1 else find(second)


def halves(snapshot: Snapshot, typed: str) -> Edge:
    splits = split_include(typed)
    if len(splits) > 1:
        splits = [
            (first, second)
            for first, second in splits
            if knows(snapshot, first)
            and (_is_line(second) or knows(snapshot, second) or second.endswith(">"))
        ]
    if len(splits) != 1:
        raise _no_include(typed)
    return splits[0]


def _is_line(text: str) -> bool:
    """`7`, or `7,12` as an include on two lines is shown."""
    return re.fullmatch(r"[0-9]{1,9}(?:,[0-9]+)*", text) is not None


def _no_include(typed: str) -> InputError:
    return InputError(
        f"{typed[:200]!r} names no single include",
        hint="Give two paths with a colon or an arrow between, as in mesh.h:gpu.h or mesh.h -> gpu.h.",
    )


def _included_on(snapshot: Snapshot, includer: str, line: int) -> str:
    numbered = zip(snapshot.lines.get(includer, ()), snapshot.includes.get(includer, ()), strict=False)
    by_line = {number: target for lines, target in numbered for number in lines}
    if not by_line:
        raise InputError(f"no include's line is known in {includer}", hint="Name the include by its files.")
    if line not in by_line:
        nearest = sorted(by_line, key=lambda number: abs(number - line))
        named = [f"{number} ({snapshot.name_of(by_line[number])})" for number in nearest]
        raise NotFoundError(
            f"no include is known at {includer}:{line}",
            hint=f"The nearest are on lines {examples(named)}.",
        )
    return by_line[line]
