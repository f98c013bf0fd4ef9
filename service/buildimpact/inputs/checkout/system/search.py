"""Find the system file that an include names, without asking the compiler for its search path.

The path is worked out from the files that were read. `/usr/include/sys/time.h` is named both `<time.h>` and
`<sys/time.h>` somewhere. The longer name is its own, so `/usr/include` is searched and
`/usr/include/sys` is not.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from buildimpact.inputs.scan.conditions.directives import ANGLED, COMPUTED, NEXT, QUOTED
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.model.paths import clean, is_absolute, joined, parent, suffixes


class SystemSearch:
    """`system` holds the system files, and `project` the other files that may include them."""

    def __init__(self, system: Mapping[str, Lexed], project: Iterable[Lexed], *, ignore_case: bool) -> None:
        self._fold = str.lower if ignore_case else str
        self._files = {self._fold(path): path for path in system}
        searched = [spelling for lexed in project for spelling in lexed.spellings]
        for path, lexed in system.items():
            searched += (each for each in lexed.spellings if not self._beside(path, each))
        wanted = {self._fold(clean(each[1:])) for each in set(searched) if each[0] != COMPUTED}
        # For each file that is found along the search path, what an include writes between its brackets.
        self.names = {
            path: name
            for path in system
            if (name := next((each for each in suffixes(path)[1:] if self._fold(each) in wanted), None))
        }
        folders = {path[: -len(name)] for path, name in self.names.items()}

        def precedence(path: str) -> tuple[bool, int, str]:
            """A header that passes on to another of its name comes first, as libstdc++'s <math.h> does."""
            return all(each[0] != NEXT for each in system[path].spellings), -len(path), path

        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(system, key=precedence):
            for name in suffixes(path)[1:]:
                if path[: -len(name)] in folders:
                    self._by_name[self._fold(name)].append(path)

    def candidates(self, includer: str, spelling: str) -> list[str]:
        """A unit means the first of these that it reads."""
        mark, name = spelling[0], clean(spelling[1:])
        if exact := self._beside(includer, spelling) or (is_absolute(name) and self._find(name)):
            return [exact] if exact != includer else []
        found = self._by_name.get(self._fold(name), []) if mark in (QUOTED, ANGLED, NEXT) else []
        if mark == NEXT and includer in self.names:
            own_folder = includer[: -len(self.names[includer])]
            found = [each for each in found if each != own_folder + name]
        return [each for each in found if each != includer]

    def _beside(self, includer: str, spelling: str) -> str | None:
        return self._find(joined(parent(includer), spelling[1:])) if spelling[0] == QUOTED else None

    def _find(self, path: str) -> str | None:
        return self._files.get(self._fold(path))
