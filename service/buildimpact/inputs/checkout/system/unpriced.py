"""Notice the system headers that a change brings into a scan or Doxygen's graphs, which cannot price them."""

from collections.abc import Iterator

from buildimpact.inputs.checkout.conditions import lex_project
from buildimpact.inputs.scan.lexing import shown
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.inputs.scan.resolve.file_index import folded_name, name_tail
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import Budget
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git import changes
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.git.submodules import tree_with_submodules


def unpriced_includes(
    budget: Budget | None, snapshot: Snapshot, repository: Repository, base_commit: str
) -> list[Notice]:
    """`snapshot` describes the working tree. Only a budget in seconds needs to know."""
    if snapshot.basis == "compiler" or not budget or budget.max_seconds_added is None:
        return []
    if not repository.resolve(base_commit):
        return []
    written = dict(_new_spellings(snapshot, repository, base_commit))
    # A project header carries its own system headers with it.
    starts = (each for path in written for name in written[path] for each in _targets(snapshot, path, name))
    reached = reached_from(starts, lambda path: snapshot.includes.get(path, ()))
    for path, lexed in lex_project(reached, repository.folder, None).items():
        written[path] = set(lexed.spellings)
    outside = {each for path in written for each in written[path] if not _targets(snapshot, path, each)}
    if not outside:
        return []
    message = (
        f"The change brings in {examples(sorted(map(shown, outside)))}, whose cost is unknown. "
        "Give a built folder, or a configured one with --preprocess."
    )
    return [Notice("system_includes_added", message)]


def _new_spellings(
    snapshot: Snapshot, repository: Repository, base_commit: str
) -> Iterator[tuple[str, set[str]]]:
    """Of the files that the base has too. A new header counts through the line that includes it."""
    change = changes.diff(repository, base_commit)
    objects, tree = tree_with_submodules(repository, base_commit)
    old_paths = {path: path for path in change.paths} | {new: old for old, new in change.renames.items()}
    edited = [path for path, old in old_paths.items() if path in snapshot.units_by_file and old in tree]
    now = lex_project(edited, repository.folder, None)
    then = load(objects, {path: tree[old_paths[path]] for path in now})
    for (path, new), old in zip(now.items(), then, strict=True):
        yield path, set(new.spellings).difference(old.spellings)


def _targets(snapshot: Snapshot, includer: str, spelling: str) -> list[str]:
    name = folded_name(name_tail(spelling[1:]))
    known = snapshot.includes.get(includer, ())
    return [each for each in known if not is_system(each) and folded_name(each) == name]
