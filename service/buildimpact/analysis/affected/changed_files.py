"""Sort a change's files by what is known of their effect."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.path_matching import match_changed
from buildimpact.model.paths import (
    base_name,
    clean,
    glob_matcher,
    is_build_script,
    is_c_family,
    is_source,
    is_system,
)
from buildimpact.model.snapshot import ANY_NAME, Snapshot
from buildimpact.repo_config import FILE_NAME, DataRule
from buildimpact.schemas.report import Notice, examples

_RULES = f"[affected] in {FILE_NAME}"
_ASSEMBLER = (".s", ".sx", ".asm")
# Each of these makes everything count as affected.
_WIDE = {
    "build_file_changed": "Build files changed, which can alter any command, target or test: {}. "
    "Configure before asking, or the lists lack what the change adds.",
    "listed_file_changed": f"Files changed that are listed as `everything` under {_RULES}: {{}}.",
    "source_not_built": "Sources changed that no unit compiles, and that may join the build or be a test's "
    f"data: {{}}. If they are another platform's, list them as `ignore` under {_RULES}.",
    "effect_unknown": "Files changed that the build does not mention, and that any test may read: {}. "
    f"List them as `ignore`, or tie them to tests as `data`, under {_RULES}.",
    "data_rule_unmatched": f"A `data` rule under {_RULES} names tests that do not exist: {{}}. Correct it.",
}


@dataclass
class ChangedFiles:
    """Paths are spelled as in the snapshot."""

    # What the build reads, and the files that stand in for changed ones.
    read: set[str] = field(default_factory=set)
    # The other changed files, apart from those that are ignored.
    unread: set[str] = field(default_factory=set)
    # The tests that the repository's rules tie to the change.
    tests: set[str] = field(default_factory=set)
    # Why everything is affected.
    obstacles: list[Notice] = field(default_factory=list)
    # Why more is listed than the records show.
    reasons: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def sort_changed(change: ChangeToBuild, step_inputs: Collection[str]) -> ChangedFiles:
    snapshot, rules = change.snapshot, change.rules
    matches = match_changed(snapshot, change.paths)
    found = ChangedFiles(warnings=[each for each in matches.warnings if each.code.startswith("changed_a")])
    files = {path: matches.files.get(path) or clean(path) for path in change.paths}
    configuring = configuring_files(snapshot)
    needed = set[str]().union(*(test.needs for test in snapshot.tests.values()))
    # Where tests see only what they declare, a test's data is known to affect no other.
    declared = needed if all(test.exposure == "sealed" for test in snapshot.tests.values()) else set()
    is_ignored, is_listed = glob_matcher(rules.ignore), glob_matcher(rules.everything)
    wide: dict[str, list[str]] = defaultdict(list)
    tied = set()
    for rule in rules.data:
        if own := set(filter(glob_matcher(rule.paths), files.values())):
            tied |= own
            found.tests.update(_tied_tests(rule, snapshot, wide["data_rule_unmatched"]))

    for file in dict.fromkeys(files.values()):
        is_read = file in snapshot.units_by_file or file in step_inputs
        # Where the build tool lists what configures it, a script that is not listed is like any other file.
        if file in configuring or file == FILE_NAME or (not configuring and is_build_script(file)):
            wide["build_file_changed"].append(file)
        elif is_listed(file):
            wide["listed_file_changed"].append(file)
        elif is_read:
            found.read.add(file)
        elif is_ignored(file) and file not in needed and file not in tied:
            continue
        elif file in tied or file in declared or is_ignored(file) or _is_header(file, snapshot):
            found.unread.add(file)
        else:
            wide["source_not_built" if is_source(file) else "effect_unknown"].append(file)
    found.obstacles = [
        Notice(code, message.format(examples(wide[code]))) for code, message in _WIDE.items() if wide[code]
    ]
    relevant = found.read | found.unread
    _add_stand_ins(found, snapshot, {files[path] for path in change.come_or_gone} & relevant)
    return found


def configuring_files(snapshot: Snapshot) -> set[str]:
    """The files whose change makes the build tool configure again. Empty if they are not known."""
    return {path for step in snapshot.steps.values() if step.kind == "configure" for path in step.inputs}


def _is_header(path: str, snapshot: Snapshot) -> bool:
    # No record tells what an assembler includes.
    if path.lower().endswith(".inc") and any(
        each.source.lower().endswith(_ASSEMBLER) for each in snapshot.units
    ):
        return False
    return is_c_family(path) and not is_source(path) and "*" not in path


def _tied_tests(rule: DataRule, snapshot: Snapshot, unmatched: list[str]) -> set[str]:
    """A test whose name is not known yet may fit any pattern."""
    tied = {name for name, test in snapshot.tests.items() if test.naming == "pending"}
    all_named = bool(snapshot.tests) and not tied
    for pattern in rule.tests:
        fitting = [name for name in snapshot.tests if name == pattern or fnmatchcase(name, pattern)]
        tied.update(fitting)
        if all_named and not fitting:
            unmatched.append(pattern)
    return tied


def _add_stand_ins(found: ChangedFiles, snapshot: Snapshot, come_or_gone: Collection[str]) -> None:
    """Follow changed files by their names, which is all that an include or a copy goes by.

    A file that comes or goes can hide or uncover another of its name, or flip a __has_include. A generated
    file of a changed file's name may be a copy that the build makes without declaring its original.
    """
    moved, edited = _names(come_or_gone), _names(found.unread)
    # Nothing includes a source by the name of another unit's source, and many are called `main.c`.
    headers = [*snapshot.headers, *filter(is_system, snapshot.units_by_file)] if moved else []
    namesakes = {path for path in headers if base_name(path).lower() in moved}
    namesakes.update(path for path in snapshot.generated if base_name(path).lower() in edited)
    sought = {*moved, ANY_NAME} if moved else set()
    seekers = {path for path, names in snapshot.probes.items() if not sought.isdisjoint(_names(names))}
    for code, paths, what in (
        ("same_name", namesakes, "have the name of a changed file, which may take or have had their place"),
        ("name_probed", seekers, "look for a file of a name that came or went"),
    ):
        if added := sorted(paths - found.read):
            found.read.update(added)
            message = f"These files count as changed because they {what}: {examples(added)}."
            found.reasons.append(Notice(code, message))


def _names(paths: Iterable[str]) -> set[str]:
    """Some file systems ignore letter case."""
    return {base_name(path).lower() for path in paths}
