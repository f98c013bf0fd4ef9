"""What one run's output says about its files, in whichever form it came. Files are known by key."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from buildimpact.inputs.doxygen.names import printable
from buildimpact.sources.source import Member


class DamageError(Exception):
    """One file cannot be read. Its text is the cause."""


@dataclass
class Findings:
    # How many files of each form were used: {"maps": 2102}.
    used: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    # As Doxygen spells them: relative, absolute, or under FULL_PATH_NAMES=NO only a name.
    paths: dict[str, str] = field(default_factory=dict)
    # Whether a path with no folder may stand for a file in any folder.
    may_lack_folders: bool = False
    # Whether the paths start from a folder that Doxygen chose itself.
    root_guessed: bool = False
    # The end of a path, for files whose key spells no name.
    labels: dict[str, str] = field(default_factory=dict)
    # Every known file has an entry. The inner dicts are ordered sets.
    direct: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    # What a file includes at some depth.
    implied: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The spellings of includes that Doxygen tied to no file.
    unresolved: set[str] = field(default_factory=set)
    # By includer and included file, an include of a standard name, such as `<string.h>`. Only XML has it.
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)
    # Examples, by warning code.
    troubles: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add_file(self, key: str, path: str | None = None, includes: Iterable[str] = ()) -> None:
        self.direct[key].update(dict.fromkeys(includes))
        if path:
            self.paths.setdefault(key, path)

    def note(self, code: str, example: str) -> None:
        self.troubles[code].append(printable(example))

    def note_damage(self, member: Member, damage: DamageError) -> None:
        self.note("doxygen_damaged", f"{member.label} ({damage})")

    def edges(self) -> dict[str, set[str]]:
        """Direct and implied includes together, with an entry for every file."""
        edges = {key: set(targets) for key, targets in self.direct.items()}
        for key, reached in self.implied.items():
            edges.setdefault(key, set()).update(reached)
        for key in set().union(*edges.values()) - edges.keys():
            edges[key] = set()
        return edges
