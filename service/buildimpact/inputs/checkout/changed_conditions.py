"""Notice a change that may switch includes on or off. A base that is worked back from the head hides it."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from buildimpact.inputs.checkout.conditions import lex_project
from buildimpact.inputs.scan.conditions.directives import QUOTED, Definition, Inclusion, with_conditions
from buildimpact.inputs.scan.conditions.program import deciding_macros
from buildimpact.inputs.scan.lexing import Lexed, lex_whole
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.git.submodules import tree_with_submodules

_Item = tuple[Inclusion | Definition, tuple[str, ...]]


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
    deciding: Collection[str] = ()
    if any(redefined.values()):
        deciding = deciding_macros(
            map(_items, lex_project(snapshot.units_by_file, repository.folder, build_dir).values())
        )
    files = sorted(
        path for path, both in versions.items() if _moved(*both) or redefined[path].intersection(deciding)
    )
    message = (
        f"The change edits an #if, or a macro that decides an include, in {examples(files)}. The records "
        "do not say what units read before that, so the growth may be wrong. Push the builds of both "
        "commits, or scan both: give the checkout, with --units and the build's compile_commands.json."
    )
    return [Notice("conditions_changed", message)] if files else []


def _items(file: Lexed) -> list[_Item]:
    return list(with_conditions(file.directives.block)) if file.directives else []


def _redefined(before: Iterable[_Item], after: Iterable[_Item]) -> set[str]:
    return {each.name for each, _ in set(before) ^ set(after) if isinstance(each, Definition)}


def _moved(before: Iterable[_Item], after: Iterable[_Item]) -> bool:
    """Whether an include stands under other conditions than before, or one that had some has gone."""
    was, now = _conditions(before), _conditions(after)
    return any(
        each != now[spelling] if spelling in now else spelling[0] == QUOTED and () not in each
        for spelling, each in was.items()
    )


def _conditions(items: Iterable[_Item]) -> dict[str, set[tuple[str, ...]]]:
    found = defaultdict(set)
    for each, conditions in items:
        if isinstance(each, Inclusion):
            found[each.spelling].add(conditions)
    return found
