"""The project's files, read in all of their branches, with where each include leads."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from buildimpact.fixes.project.commands import is_assembler, search_folders
from buildimpact.fixes.project.other_users import is_template, other_users
from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.project.survey import Survey, Unit
from buildimpact.fixes.text.declarations import Declarations, read_declarations
from buildimpact.fixes.text.editing import Editor
from buildimpact.fixes.text.outline import UNCONDITIONAL, Outline, read_outline
from buildimpact.fixes.text.standard_names import STANDARD_HEADERS
from buildimpact.fixes.text.tokens import is_name, logical_lines, tokens_of
from buildimpact.fixes.text.uses import Uses, all_uses
from buildimpact.lazy import cached_property
from buildimpact.model.paths import base_name, is_source, parent

_TEXTUAL_ENDINGS = (".inc", ".def", ".inl", ".ipp", ".tpp", ".tcc", ".txx", ".icc", ".tbl", ".x", "-inl.h")
_LONE_RETURN = re.compile(r"\r(?!\n)")


def preprocessed_tokens(runs: Iterable[tuple[int, str]]) -> list[str]:
    """The code in a file's preprocessed text. Of runs that differ between units, the longest counts."""
    longest = dict(sorted(runs, key=lambda run: (run[0], len(run[1]))))
    lines = logical_lines("\n".join(longest.values()))
    return [token for _, line in lines if line[0] != "#" for token in tokens_of(line)]


@dataclass(eq=False)
class File:
    path: str
    # As reports spell it.
    name: str
    # Decoded as Latin-1, so that every byte survives an edit.
    text: str
    runs: set[tuple[int, str]]
    units: list[Unit]
    # Why a patch may not change the file, as a phrase that follows its name.
    fixed: str | None
    generated: bool
    third_party: bool
    installed: bool
    modified_ns: int

    def forbids(self, pragma: str) -> bool:
        """Whether the file has an IWYU pragma such as `no_include <vector>`."""
        return f"IWYU pragma: {pragma}" in self.text

    @cached_property
    def macro_tokens(self) -> set[str]:
        """The names in the bodies of its macros."""
        macros = (each for definitions in self.outline.macros.values() for each in definitions)
        return {token for each in macros for token in each.body if is_name(token)}

    @cached_property
    def tested(self) -> set[str]:
        """The names in its conditions."""
        return set[str]().union(*self.outline.tests.values())

    @cached_property
    def outline(self) -> Outline:
        return read_outline(_LONE_RETURN.sub("\n", self.text))

    @cached_property
    def uses(self) -> Uses:
        return all_uses(self.outline)

    @cached_property
    def declared(self) -> Declarations:
        """As written, in all branches."""
        return read_declarations([token for line in self.outline.code for token in line.tokens])

    @cached_property
    def compiled(self) -> Declarations:
        """As the given builds saw it, with macros expanded."""
        return read_declarations(preprocessed_tokens(self.runs))

    @cached_property
    def output(self) -> dict[int, str]:
        """What each line came to, in any unit."""
        lines: dict[int, str] = defaultdict(str)
        for start, run in self.runs:
            for number, line in enumerate(run.split("\n"), start):
                if line.strip() and line not in lines[number]:
                    lines[number] += f" {line}"
        return dict(lines)

    @cached_property
    def is_textual(self) -> bool:
        """Whether the file is a piece of its includer, as a list of X macros is."""
        outline = self.outline
        repeatable = not outline.guarded and bool(outline.code or outline.settings)
        return is_source(self.path) or self.path.endswith(_TEXTUAL_ENDINGS) or repeatable

    @cached_property
    def last_leading_include(self) -> int:
        """The line of the last include that is above all code and under no condition, or 0."""
        includes = (each for each in self.outline.includes if not each.runs_on)
        return max((i.line for i in includes if i.branch == UNCONDITIONAL and not i.after_code), default=0)

    @cached_property
    def editor(self) -> Editor:
        code = self.outline.code
        return Editor(self.text, self.last_leading_include, code[0].line if code else None)


class Files:
    """The files that some unit reads, and the rest of the code that another build may compile."""

    def __init__(self, survey: Survey, ownership: Ownership) -> None:
        self._survey, self._ownership = survey, ownership
        self._readers: dict[str, list[Unit]] = defaultdict(list)
        for unit in survey.units:
            for path in filter(ownership.holds, unit.reads):
                self._readers[path].append(unit)
        built = {base_name(path) for path in self._readers if ownership.is_output(path)}
        # An edit to the original of a copy reaches the copy's users, and the proof cannot follow that.
        self._copied = built | ownership.installed_outputs()
        paths = {*self._readers, *ownership.own_code()}
        paths |= other_users(ownership, paths, built)
        self.by_path = {path: self._read(path) for path in sorted(paths)}
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for path in self.by_path:
            self._namesakes[base_name(path)].append(path)
        commands = {unit.command.flags: unit.command for unit in survey.units}
        self._searched = {flags: search_folders(command) for flags, command in commands.items()}
        self._everywhere = frozenset[str]().union(*self._searched.values())

    def _read(self, path: str) -> File:
        ownership, units = self._ownership, self._readers.get(path, [])
        text = Path(path).read_bytes().decode("latin-1")
        fixed = ownership.why_fixed(path, text)
        if any(is_assembler(each.command) for each in units):
            fixed = fixed or "is read by the assembler"
        if is_template(path):
            fixed = fixed or "is the input of a generator"
        if base_name(path) in self._copied and not is_source(path):
            fixed = fixed or "may be copied into the build folder, which has a file of that name"
        if _LONE_RETURN.search(text) or "\0" in text:
            fixed = fixed or "has line ends or an encoding that git cannot patch by line"
        foreign = ownership.is_third_party(path)
        generated = ownership.is_generated(path, text) and not foreign
        runs = self._survey.texts.get(path, set())
        installed, modified_ns = ownership.is_installed(path), os.stat(path).st_mtime_ns
        name = ownership.name(path)
        return File(path, name, text, runs, units, fixed, generated, foreign, installed, modified_ns)

    def name(self, path: str) -> str:
        return self._ownership.name(path)

    def changed_meanwhile(self) -> list[str]:
        """The names of the files that no longer hold what was read."""
        return [
            file.name
            for path, file in self.by_path.items()
            if not os.path.isfile(path) or Path(path).read_bytes() != file.text.encode("latin-1")
        ]

    def search_folders(self, file: File) -> frozenset[str]:
        """The folders that every unit which reads the file searches."""
        searched = [self._searched[flags] for flags in {unit.command.flags for unit in file.units}]
        return frozenset.intersection(*searched) if searched else frozenset()

    def traced_targets(self, file: File) -> Mapping[str, set[str]]:
        return self._survey.targets.get(file.path, {})

    def targets(self, file: File, spelling: str) -> set[str]:
        """Where an include led, and the project's files to which another configuration may lead it."""
        traced = self.traced_targets(file).get(spelling, set())
        name = os.path.normpath(spelling[1:-1])
        beside = os.path.realpath(f"{parent(file.path)}/{name}")
        if spelling[0] == '"' and beside in self.by_path:
            return traced or {beside}
        if f"<{name}>" in STANDARD_HEADERS and not any(path in self.by_path for path in traced):
            return traced
        ending = "/" + name.rpartition("../")[2]
        fitting = {path for path in self._namesakes.get(base_name(name), ()) if path.endswith(ending)}
        if traced:
            return traced | {path for path in fitting if not self.by_path[path].units}
        searched = {path for path in fitting if path.removesuffix(ending) in self._everywhere}
        return searched or fitting
