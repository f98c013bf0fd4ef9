"""Notice a change that may switch includes on or off. A base that is worked back from the head hides it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import filterfalse
from pathlib import Path

from buildimpact.inputs.checkout.conditions import lex_project
from buildimpact.inputs.scan.conditions.directives import (
    COMPUTED,
    QUOTED,
    Definition,
    Inclusion,
    with_conditions,
)
from buildimpact.inputs.scan.conditions.predefined import platform_macros
from buildimpact.inputs.scan.conditions.program import deciding_macros
from buildimpact.inputs.scan.lexing import Lexed, lex_whole
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.model.paths import is_build_script
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git.objects import Tree, read_blobs
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.git.submodules import tree_with_submodules

_Item = tuple[Inclusion | Definition, tuple[str, ...]]

# In a template such as config.h.in, a # starts a definition too.
_COMMENT = re.compile(r"#(?!\s*(?:define|cmakedefine|mesondefine|undef))")
# A name, without the -D or -U of a compiler's flag.
_WORD = re.compile(r"(?:(?<!\w)[-/][DU])?(\w+)")
# Make has an -include of its own, which names no header.
_FORCES_INCLUDE = re.compile(
    r"(?i:precompile_headers)|\b(?:c|cpp)_pch\b|(?<![\w.}/-])(?:-include|-imacros|[-/]FI).*\.h(?:h|pp|xx)?\b"
)


def changed_conditions(
    snapshot: Snapshot,
    repository: Repository,
    base_commit: str,
    changed: Collection[str],
    build_dir: str | None,
) -> list[Notice]:
    """`snapshot` describes the working tree, and `changed` leads there from `base_commit`."""
    objects, tree = tree_with_submodules(repository, base_commit)
    now = lex_project(snapshot.units_by_file.keys() & tree.keys() & set(changed), repository.folder, None)
    then = load(objects, {path: tree[path] for path in now}, lex_whole)
    versions = {path: (_items(old), _items(now[path])) for path, old in zip(now, then, strict=True)}
    redefined = {path: _redefined(*both) for path, both in versions.items()}
    scripts = _edited_scripts(repository.folder, objects, tree, changed)
    # A script asks `if(WIN32)` without defining anything.
    redefined |= {
        path: set(_WORD.findall(lines)).difference(platform_macros("linux"))
        for path, lines in scripts.items()
    }
    deciding: Collection[str] = ()
    if any(redefined.values()):
        project = lex_project(snapshot.units_by_file, repository.folder, build_dir).values()
        computed = (each[1:] for file in project for each in file.spellings if each[0] == COMPUTED)
        deciding = deciding_macros(map(_items, project), computed)
    files = {path for path, both in versions.items() if _moved(*both)}
    files.update(path for path, names in redefined.items() if names.intersection(deciding))
    files.update(path for path, lines in scripts.items() if _FORCES_INCLUDE.search(lines))
    if not files:
        return []
    # A scan would read both commits with the head's flags.
    by_scan = ", or scan both: give the checkout, with --units and the build's compile_commands.json"
    message = (
        "The change edits an #if, a forced include, or a macro that decides an include, in "
        f"{examples(sorted(files))}. The records do not say what units read before that, so the growth may "
        f"be wrong. Push the builds of both commits{by_scan if files.isdisjoint(scripts) else ''}."
    )
    return [Notice("conditions_changed", message)]


def _edited_scripts(folder: Path, objects: Repository, base: Tree, changed: Iterable[str]) -> dict[str, str]:
    """The lines that each build script has gained or lost, without its comments."""
    scripts = list(filter(is_build_script, changed))
    blobs = {path: base[path].content for path in scripts if path in base and base[path].kind == "blob"}
    then = dict(zip(blobs, read_blobs(objects, list(blobs.values())), strict=True))
    edited = {}
    for path in scripts:
        now = (folder / path).read_bytes() if (folder / path).is_file() else b""
        old, new = (
            Counter(map(str.strip, each.decode(errors="replace").splitlines()))
            for each in (then.get(path, b""), now)
        )
        edited[path] = "\n".join(filterfalse(_COMMENT.match, (old - new) + (new - old)))
    return edited


def _items(file: Lexed) -> list[_Item]:
    return list(with_conditions(file.directives.block)) if file.directives else []


def _redefined(before: Iterable[_Item], after: Iterable[_Item]) -> set[str]:
    return {each.name for each, _ in set(before) ^ set(after) if isinstance(each, Definition)}


def _moved(before: Iterable[_Item], after: Iterable[_Item]) -> bool:
    """Whether an include's conditions differ, one that had some has gone, or a macro names a new one."""
    was, now = _conditions(before), _conditions(after)
    return any(each[0] == COMPUTED for each in now.keys() - was.keys()) or any(
        each != now[spelling] if spelling in now else spelling[0] == QUOTED and () not in each
        for spelling, each in was.items()
    )


def _conditions(items: Iterable[_Item]) -> dict[str, set[tuple[str, ...]]]:
    found = defaultdict(set)
    for each, conditions in items:
        if isinstance(each, Inclusion):
            found[each.spelling].add(conditions)
    return found
