"""What changed in a checkout: in its working tree, or on a branch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from buildimpact.errors import InputError
from buildimpact.sources.git.objects import SUBMODULE_MODE
from buildimpact.sources.git.repository import Repository, fields_of

OVERRIDE_TRAILER = "Buildimpact-Override"
DEEPEN = "Fetch more history: `git fetch --deepen=50`, or `fetch-depth: 0` with actions/checkout."

# Whatever the user's git settings say.
_DIFF_OPTIONS = ("-z", "--raw", "--no-abbrev", "--find-renames", "--relative", "--no-ext-diff", "--no-color")


@dataclass(frozen=True)
class Change:
    # A rename lists both of its paths.
    paths: list[str] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)


def diff(repository: Repository, base: str | None, head: str | None = None) -> Change:
    """From `base` (None: from nothing) to `head` (None: the tracked files of the working tree).

    A submodule stands for the files that changed in it. If this clone cannot tell, its folder is listed.
    """
    base = base or repository.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    run, ends = (repository.run, (base, head)) if head else (repository.run_on_work_tree, (base,))
    fields = iter(fields_of(run("diff", *_DIFF_OPTIONS, "--ignore-submodules=untracked", *ends, "--")))
    change = Change()
    for facts in fields:
        old_mode, new_mode, old, new, status = facts.removeprefix(":").split()
        path = next(fields)
        if status.startswith("R"):
            change.paths.extend((path, moved := next(fields)))
            change.renames[path] = moved
        elif old_mode == new_mode == SUBMODULE_MODE and (
            inner := _holding(repository, path, old, head and new)
        ):
            inside = diff(inner, old, head and new)
            change.paths.extend(f"{path}/{name}" for name in inside.paths)
            change.renames.update((f"{path}/{was}", f"{path}/{now}") for was, now in inside.renames.items())
        else:
            change.paths.append(path)
    return change


def _holding(repository: Repository, path: str, *commits: str | None) -> Repository | None:
    """The submodule at `path`, if it has these commits. CI often fetches only the one that is checked out."""
    inner = repository.submodule(path)
    return inner if inner and all(inner.resolve(commit) for commit in commits if commit) else None


def untracked(repository: Repository) -> list[str]:
    return fields_of(repository.run("ls-files", "-z", "--others", "--exclude-standard"))


def parents(repository: Repository, commit: str) -> list[str]:
    """The commit's true parents. In a shallow clone, `git log` says that the oldest commit has none."""
    header = repository.run("cat-file", "commit", commit).partition(b"\n\n")[0]
    return [each.decode() for each in re.findall(rb"(?m)^parent ([0-9a-f]+)$", header)]


def is_shallow(repository: Repository) -> bool:
    return repository.ask("rev-parse", "--is-shallow-repository") == "true"


def merge_base(repository: Repository, ref: str, head: str) -> str:
    """Where `head` left `ref`. A branch that exists only on the remote will do."""
    tip = repository.resolve(ref) or repository.resolve(f"origin/{ref}")
    if tip is None:
        hint = DEEPEN if is_shallow(repository) else "Name a branch, tag or commit, and fetch it first."
        raise InputError(f"git does not know the base {ref}", hint=hint)
    if found := repository.ask("merge-base", tip, head):
        return found
    hint = DEEPEN if is_shallow(repository) else "Name a base that this commit branched from."
    raise InputError(f"{ref} and {head[:8]} have no common ancestor in this clone", hint=hint)


def is_ancestor(repository: Repository, older: str, newer: str) -> bool:
    """False too where this clone cannot show it. Both are full ids."""
    return repository.ask("merge-base", older, newer) == older


def first_parent_ids(repository: Repository, commit: str, count: int) -> list[str]:
    """Up to `count` ancestors, nearest first. The last may be one that a shallow clone only names."""
    held = repository.run("rev-list", "--first-parent", f"-{count + 1}", commit, "--").decode().split()
    return [*held[1:], *parents(repository, held[-1])[:1]][:count]


def override_reason(
    repository: Repository,
    base: str | None,
    head: str,
    *,
    landed: Sequence[str] = (),
    most: int | None = None,
    squashed: bool = False,
) -> str | None:
    """The reason in the newest override trailer of the commits from `base` to `head`.

    The `landed` commits and their ancestors are left out, and so is all beyond the newest `most`.
    A `squashed` message joins several, so a trailer counts in any of its paragraphs.
    """
    others = (f"^{each}" for each in (base, *landed))
    commits = ("--ignore-missing", f"--max-count={most or -1}", head, *others) if base else ("-1", head)
    if squashed:
        messages = repository.ask("log", "--no-show-signature", "--format=%B", *commits, "--") or ""
        found = re.search(rf"(?im)^[ \t]*{OVERRIDE_TRAILER}[ \t]*:[ \t]*(\S.*(?:\n[ \t]+\S.*)*)", messages)
        return " ".join(found[1].split()) if found else None
    trailers = f"--format=%(trailers:key={OVERRIDE_TRAILER},valueonly,unfold)"
    reasons = (repository.ask("log", "--no-show-signature", trailers, *commits, "--") or "").split("\n")
    return next(filter(None, map(str.strip, reasons)), None)
