"""Check that a build's records, or Doxygen's output, have seen the files that the checkout changed lately.

File times alone say nothing once a build has been packed, or restored beside a fresh checkout. Two other
things still do: the dates of commits, and the include lines themselves.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from pyroaring import FrozenBitMap

from buildimpact.inputs.options import ReadResult
from buildimpact.inputs.scan.conditions.directives import COMPUTED, QUOTED, Inclusion
from buildimpact.inputs.scan.lexing import Lexed, lex_whole
from buildimpact.inputs.scan.resolve.file_index import Lookup, beneath, folded_name, folder_of
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, union
from buildimpact.model.paths import clean, glob_matcher, is_c_family, is_source, is_system
from buildimpact.model.snapshot import ALL_UNITS, Snapshot
from buildimpact.repo_config import PathRules
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git.log import Edit, latest_edits
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.source import modified_ns
from buildimpact.sources.trees import checkout_tree
from buildimpact.toolchain.standard_headers import is_standard

_COMMITS = 50
_MOST_LEXED = 1000
# How a script takes all the sources of a folder.
_WILDCARD = re.compile(rb"(?i)\bfile\s*\(\s*GLOB|\baux_source_directory\b")
_USUAL_HEADER = re.compile(r"\.h(?:h|pp|xx)?$")

_MESSAGES = {
    "build_outdated": "Files changed since the last build: {}. Build this commit, and try again.",
    "plan_outdated": "Build scripts or sources changed since the build last ran, so units may be "
    "missing: {}. Build this commit, and try again.",
    "records_contradicted": "The build's records do not match these sources, or are cut off: {}. "
    "Build this commit until it succeeds, and supply its records whole.",
    "maps_outdated": "Doxygen's output does not match these sources: {}. "
    "Run Doxygen again, into an empty folder.",
}


def check_recent_edits(
    snapshot: Snapshot, read: ReadResult, repository: Repository, rules: PathRules
) -> Snapshot:
    """`snapshot` has the includes of the checkout. `read` is what the reader gave."""
    # A build that is known to be partial or out of date needs no further warning.
    if not snapshot.complete or any(each.code == "build_outdated" for each in snapshot.warnings):
        return snapshot
    is_skipped = glob_matcher((*rules.exclude, *rules.third_party))
    edits = latest_edits(repository, _COMMITS)
    edits = {path: each for path, each in edits.items() if not is_skipped(path)}
    check = _Check(snapshot, read, repository.folder, edits)
    found = {
        "build_outdated": sorted(check.built_too_early()),
        "plan_outdated": sorted(check.planned_too_early()),
        "records_contradicted" if snapshot.basis == "compiler" else "maps_outdated": sorted(
            check.contradictions()
        ),
    }
    known = {each.code for each in snapshot.warnings}
    notices = [
        Notice(code, _MESSAGES[code].format(examples(names)))
        for code, names in found.items()
        if names and code not in known
    ]
    if not notices:
        return snapshot
    doubts = {**snapshot.doubts, ALL_UNITS: notices[0].code}
    return replace(snapshot, warnings=(*notices, *snapshot.warnings), doubts=doubts)


@dataclass(frozen=True)
class _Check:
    snapshot: Snapshot
    read: ReadResult
    tree: Path
    edits: Mapping[str, Edit]

    @cached_property
    def _last_built(self) -> int:
        return self.read.times.latest

    def _is_newer(self, path: str, than: int) -> bool:
        """Both times must say so: files are often committed after their build, and checked out after it."""
        edit, on_disk = self.edits[path], modified_ns(os.path.join(self.tree, path))
        if edit.at_the_latest:
            than = max(than, self._last_built)
        return on_disk > than > 0 and (edit.seconds is None or edit.seconds * 10**9 > than)

    def built_too_early(self) -> Iterator[str]:
        snapshot, times = self.snapshot, self.read.times
        oldest = min(times.compiled.values(), default=0)
        for path in self.edits.keys() & snapshot.units_by_file.keys() - snapshot.generated.keys():
            if self._is_newer(path, oldest):
                keys = {snapshot.units[each].key for each in snapshot.units_by_file[path] - self._after_steps}
                built = (times.compiled[key] for key in keys - times.optional() if key in times.compiled)
                if self._is_newer(path, min(built, default=0)):
                    yield path

    @cached_property
    def _after_steps(self) -> FrozenBitMap:
        """These units count as reading a generator's inputs, but are rebuilt only if its output changes."""
        steps = (step for step in self.snapshot.steps.values() if step.kind in ("generate", "copy"))
        readers = self.snapshot.units_by_file
        return union([readers.get(path, NO_UNITS) for step in steps for path in step.outputs])

    def planned_too_early(self) -> Iterator[str]:
        snapshot, plans = self.snapshot, self.read.times.configured
        last_run = max(plans, self._last_built)
        steps = [step for step in snapshot.steps.values() if step.kind == "configure"] if plans else []
        scripts = {path for step in steps for path in step.inputs}
        yield from (path for path in scripts & self.edits.keys() if self._is_newer(path, last_run))
        # Where no script names the units, as under plain Make, a new source among them is likely to be one.
        sources = [path for path in self._unread_new_sources() if self._is_newer(path, last_run)]
        if sources and (any(map(self._has_wildcard, scripts)) if plans else not snapshot.steps):
            yield from sources

    def _unread_new_sources(self) -> list[str]:
        folders, read = {folder_of(unit.source) for unit in self.snapshot.units}, self.snapshot.units_by_file
        new = (path for path, edit in self.edits.items() if edit.added and is_source(path))
        return [path for path in new if folder_of(path) in folders and path not in read]

    def _has_wildcard(self, script: str) -> bool:
        file = self.tree / script
        return not is_system(script) and file.is_file() and bool(_WILDCARD.search(file.read_bytes()))

    def contradictions(self) -> Iterator[str]:
        snapshot = self.snapshot
        written = (path for path in self.edits if path in snapshot.units_by_file and is_c_family(path))
        for path in islice((path for path in written if path not in snapshot.generated), _MOST_LEXED):
            try:
                data = (self.tree / path).read_bytes()
            except OSError:
                if self.edits[path].deleted:
                    yield f"{path} has been deleted"
                continue
            # Under -MMD, compilers do not record what a system header includes.
            if b"system_header" not in data and self._is_documented(path):
                lexed = lex_whole(data)
                yield from self._unread_includes(path, lexed)
                yield from self._unwritten_includes(path, lexed)

    def _is_documented(self, path: str) -> bool:
        """Doxygen lists no includes for a file that it only links to."""
        read = self.read.snapshot
        if read.basis == "compiler":
            return True
        partly = any(each.code == "doxygen_undocumented" for each in read.warnings)
        return path in read.units_by_file and path not in read.partial_paths and not partly

    def _unread_includes(self, path: str, lexed: Lexed) -> Iterator[str]:
        """Includes under no condition, of a project file that the file's readers are not known to read."""
        snapshot, block = self.snapshot, lexed.directives.block if lexed.directives else []
        readers = snapshot.units_by_file[path]
        for each in block:
            if not isinstance(each, Inclusion) or each.spelling[0] == COMPUTED:
                continue
            line = lexed.lines[each.place]
            # Through a link, the line may lead to a file of another name.
            targets = [
                other for other in snapshot.includes.get(path, ()) if line in snapshot.lines_of(path, other)
            ]
            targets += self._by_name.get(folded_name(each.spelling[1:]), [])
            unread = readers - union([snapshot.units_by_file.get(other, NO_UNITS) for other in targets])
            # Some units may skip a header's body, because another file defined its guard first.
            own = any(snapshot.units[unit].source == path for unit in unread) if is_source(path) else False
            if (own or unread == readers) and self._would_be_recorded(path, each.spelling):
                yield f"{path}:{line} includes {each.spelling[1:]}, which is not recorded"

    def _would_be_recorded(self, includer: str, spelling: str) -> bool:
        """Whether the include leads to a file of the project. Vendored ones may count as the system's."""
        name = spelling[1:]
        if self.snapshot.basis != "compiler" and not _USUAL_HEADER.search(name):
            return False
        if spelling[0] == QUOTED and os.path.isfile(self.tree / clean(beneath(folder_of(includer), name))):
            return True
        if is_standard(name) or (spelling[0] != QUOTED and "/" not in name):
            return False
        found = list(self._checkout.ending_in(name).values())
        # The folder that the include starts from must be one that units are known to read from.
        return len(found) == 1 and found[0].removesuffix(name).rstrip("/") in self._folders_read

    def _unwritten_includes(self, path: str, lexed: Lexed) -> Iterator[str]:
        """Includes that Doxygen shows, and that no line of the file names."""
        if self.snapshot.basis == "doxygen" and not any(each[0] == COMPUTED for each in lexed.spellings):
            named = {folded_name(each[1:]) for each in lexed.spellings}
            for target in self.snapshot.includes.get(path, ()):
                if folded_name(target) not in named:
                    yield f"{path} no longer includes {target}"

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in self.snapshot.units_by_file:
            files.setdefault(folded_name(path), []).append(path)
        return files

    @cached_property
    def _folders_read(self) -> set[str]:
        folders = set(map(folder_of, self.snapshot.units_by_file))
        return folders | set(map(folder_of, folders))

    @cached_property
    def _checkout(self) -> Lookup:
        return Lookup(checkout_tree(self.tree)[1])
