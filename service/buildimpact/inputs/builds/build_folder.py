"""One build folder among the members of an input."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from buildimpact.sources.source import Member, Source

MANIFEST_NAME = "build.ninja"
LOG_NAME = ".ninja_log"
# Where CMake and Meson compile the small programs that test the compiler.
PROBES = re.compile(
    r"(?:^|/)(?:meson-private|CMakeFiles/(?:CMakeTmp|CMakeScratch|_CMake[^/]*|Check[^/.]*|FortranCInterface"
    r"|\d+\.\d+\.\d[^/]*(?<!\.dir)))/"
)


@dataclass
class BuildFolder:
    source: Source
    # The prefix of its members' names: "", or ending in `/`.
    home: str
    # A build tool's own files lie in `home`, so it is known to be the build folder itself.
    marked: bool = False
    # The names of the members that hold records, by the name of their format.
    record_files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # No other build is in the source, so a file given beside this one belongs to it.
    alone: bool = False

    def get(self, name: str) -> Member | None:
        return self.source.get(self.home + name)

    def find(self, name: str) -> Member | None:
        """The file of that name in the folder; else the only one that was given with it."""
        if (member := self.get(name)) or not self.alone:
            return member
        found = [each for each in self.source if each.endswith(name) and not PROBES.search(each)]
        return self.source[found[0]] if len(found) == 1 else None
