"""Which of the includes that system files have of each other are really followed.

Most of them lie under conditions. One that is kept wrongly makes `<memory>` seem to bring `<ostream>`, as it
does only in C++20, and then a project's own `#include <ostream>` seems free.
"""

from collections.abc import Mapping, Sequence

from pyroaring import FrozenBitMap

from buildimpact.inputs.scan.conditions.directives import COMPUTED
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.model.closure import includers_of
from buildimpact.model.reach import Reach
from buildimpact.model.snapshot import Snapshot


def inner_includes(
    snapshot: Snapshot, named: Mapping[str, Sequence[str]], system: Mapping[str, Lexed]
) -> dict[str, tuple[str, ...]]:
    """Of the files that each system file's lines name, those that it is taken to include.

    An include is off if some unit reads the includer and not the target, unless nothing else explains why
    other units of that language read the target.
    """
    readers = snapshot.units_by_file
    in_c = FrozenBitMap(n for n, unit in enumerate(snapshot.units) if unit.source.endswith(".c"))

    def is_on(includer: str, target: str) -> bool:
        languages = (readers[includer] & in_c, readers[includer] - in_c)
        return any(units and units <= readers[target] for units in languages)

    kept = {path: {each: None for each in targets if is_on(path, each)} for path, targets in named.items()}
    includers = includers_of(named)
    computing = [path for path, lexed in system.items() if any(s[0] == COMPUTED for s in lexed.spellings)]
    for path, units in _unexplained(snapshot, kept).items():
        ways_in = [each for each in includers.get(path, ()) if units.intersect(readers[each])]
        if not ways_in:
            # A macro names it, as in Boost. The likeliest file to hold that line is read by the same units.
            fitting = [each for each in computing if units <= readers[each] and each != path]
            ways_in = sorted(fitting, key=lambda each: (len(readers[each]), each))[:1]
        for includer in ways_in:
            kept[includer][path] = None
    return {path: tuple(targets) for path, targets in kept.items() if targets}


def _unexplained(snapshot: Snapshot, inner: Mapping[str, Mapping[str, None]]) -> dict[str, FrozenBitMap]:
    """The system files that units read though neither an include nor their command line leads there."""
    includes = {**snapshot.includes, **{path: tuple(targets) for path, targets in inner.items()}}
    entries = Reach(snapshot.units, includes, snapshot.units_by_file).entries
    given = {path for unit in snapshot.units for path in (unit.source, *unit.forced)}
    return {
        path: units
        for path, units in entries.items()
        # gcc reads this one before every source.
        if path in inner and path not in given and not path.endswith("/stdc-predef.h")
    }
