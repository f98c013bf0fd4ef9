"""Find the snapshot's file for a path that git lists or a user types."""

import difflib
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from buildimpact.analysis.cost.partial_cost import partial_cost_advice
from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.paths import base_name, clean, is_absolute, is_system, suffixes
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import bare_name, system_files_named
from buildimpact.schemas.report import Notice, examples


@dataclass(frozen=True)
class Matches:
    # By the path as given. A path that stands for no known file is left out.
    files: dict[str, str]
    warnings: list[Notice]
    # The paths that are folders of known files, as git lists a submodule that moved.
    folders: Sequence[str] = ()


Matcher = Callable[[Snapshot, Sequence[str]], Matches]


def _spelling(path: str) -> str:
    # A quoted Windows path such as "src\net\tcp.h" is also valid as git's quoting, and arrives decoded.
    return unicodedata.normalize("NFC", clean(path.replace("\n", "/n").replace("\t", "/t")))


def _loose(path: str) -> str:
    return _spelling(path).casefold()


def _namesakes(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, list[str]]:
    """The snapshot's files that share a base name with one of `paths`, whatever the letter case."""
    wanted = {base_name(_loose(path)) for path in paths}
    found = defaultdict(list)
    for path in snapshot.units_by_file.keys() | snapshot.includes.keys() if wanted else ():
        name = base_name(path)
        if (name := name.lower() if name.isascii() else _loose(name)) in wanted and (
            snapshot.system_ranked or not is_system(path)
        ):
            found[name].append(path)
    return found


def knows(snapshot: Snapshot, path: str) -> bool:
    return path in snapshot.units_by_file or path in snapshot.includes or path in snapshot.size_bytes


def match_exactly(snapshot: Snapshot, changed: Sequence[str]) -> Matches:
    """For paths that come from the same tree as the snapshot's. It costs nothing for each unchanged file."""
    return Matches({path: path for path in changed if knows(snapshot, path)}, [])


def match_changed(snapshot: Snapshot, changed: Sequence[str]) -> Matches:
    """Match exactly, or by the longest suffix where the snapshot knows only the end of a path.

    Anything less certain is matched with a warning, or not matched and warned of, never passed over.
    """
    files = match_exactly(snapshot, changed).files
    rest = [path for path in changed if path not in files]
    namesakes = _namesakes(snapshot, rest)
    # One exact match with a folder in it shows that the guessed root is the repository's.
    loose_root = snapshot.root_guessed and not any("/" in path for path in files)
    spell = _loose if snapshot.ignore_case else _spelling
    assumed, near = [], []
    for path in rest:
        candidates = {spell(each): each for each in namesakes.get(base_name(_loose(path)), ())}
        if not candidates:
            continue
        endings = [candidates[each] for each in suffixes(spell(path)) if each in candidates]
        certain = [each for each in endings if spell(each) == spell(path) or each in snapshot.partial_paths]
        if certain:
            files[path] = certain[0]
        elif endings and (loose_root or is_absolute(clean(path))):
            files[path] = endings[0]
            assumed.append(f"{path} as {endings[0]}")
        elif similar := sorted(each for each in candidates.values() if _resembles(snapshot, path, each)):
            near.append(f"{path} (is it {' or '.join(similar[:3])}?)")
    groups = _groups(snapshot, [path for path in rest if path not in files])
    return Matches(
        files, _warnings(snapshot, files, assumed, near, groups), [each for each in groups if "*" not in each]
    )


def _groups(snapshot: Snapshot, paths: Sequence[str]) -> list[str]:
    """The paths that stand for several files: globs, and folders, as git lists a submodule that moved."""
    folders = sorted({file[: file.rfind("/") + 1] for file in snapshot.units_by_file}) if paths else []

    def is_folder(prefix: str) -> bool:
        position = bisect_left(folders, prefix)
        return position < len(folders) and folders[position].startswith(prefix)

    return [path for path in paths if "*" in path or is_folder(f"{_spelling(path)}/")]


def _resembles(snapshot: Snapshot, path: str, known: str) -> bool:
    """Whether `path` looks like `known` spelt from another root, or in another letter case."""
    given, other = f"/{_loose(path)}".replace("//", "/"), f"/{_loose(known)}"
    # Doxygen may cut a partial path in the middle of a folder's name: `f/x.h` for `netif/x.h`.
    ending = other[1:] if known in snapshot.partial_paths else other
    from_above = given.endswith(ending) and ("/" in known or is_absolute(clean(path)))
    return known in snapshot.units_by_file and (other.endswith(given) or from_above)


def _warnings(
    snapshot: Snapshot, files: dict[str, str], assumed: list[str], near: list[str], groups: list[str]
) -> list[Notice]:
    claims = defaultdict(set)
    for path, file in files.items():
        claims[file].add(_spelling(path))
    contested = [
        f"{file} ({', '.join(sorted(paths))})"
        for file, paths in claims.items()
        if len(paths) > 1 and file in snapshot.units_by_file
    ]
    kinds = (
        (
            "changed_ambiguous",
            contested,
            "Several changed paths fit one file that is known only by the end of its path, and each is "
            "charged for it: {}. Supply input with full paths, or run in the checkout.",
        ),
        (
            "changed_by_suffix",
            assumed,
            "These changed paths seem to start above the input's root, and were matched by their endings: "
            "{}. If that is wrong, give paths relative to the source root, or pass --root.",
        ),
        (
            "changed_unmatched",
            near,
            "No unit reads these changed paths, which count as 0 but resemble files that units do read: {}. "
            "Give paths relative to the source root, or pass --root.",
        ),
        (
            "changed_not_a_file",
            groups,
            "These changed paths are not files: {}. A folder or a submodule counts as if every file in it "
            "had changed, which is an upper bound, and a pattern counts as 0. List the files that changed "
            "in them, or fetch the submodule's earlier commit.",
        ),
    )
    return [Notice(code, message.format(examples(found))) for code, found, message in kinds if found]


def find_file(snapshot: Snapshot, typed: str) -> str:
    """The one file that a user means: its path, any unique ending of it in any letter case, or `<regex>`."""
    is_bracketed = typed.startswith("<") and typed.endswith(">")
    system = system_files_named(snapshot, typed)
    if is_bracketed and system:
        return system[0]
    if is_bracketed and snapshot.system_cost != "known" and not _namesakes(snapshot, [bare_name(typed)]):
        raise NotFoundError(
            f"the input does not record the system header {typed}", hint=partial_cost_advice(snapshot)
        )
    if is_bracketed and not _namesakes(snapshot, [bare_name(typed)]):
        hint = "Check its name. On the machine that built, `buildimpact what-if --add` can price it."
        raise NotFoundError(f"no unit reads {typed}", hint=hint)
    return _find_by_path(snapshot, typed, system)


def _find_by_path(snapshot: Snapshot, written: str, system: Sequence[str]) -> str:
    """`system` holds the system files of that name, which count only if the project has none."""
    typed = written if knows(snapshot, written) or not written.endswith((">", '"')) else bare_name(written)
    namesakes = _namesakes(snapshot, [typed]).get(base_name(_loose(typed)), [])
    if knows(snapshot, typed):
        return typed
    for spell in (_spelling, _loose):
        exact = [each for each in namesakes if spell(each) == spell(typed)]
        fitting = exact or sorted(each for each in namesakes if spell(each).endswith(f"/{spell(typed)}"))
        if len(fitting) > 1:
            raise InputError(
                f"{typed} fits several files: {examples(fitting)}", hint="Give more of its path."
            )
        if fitting:
            return fitting[0]
    if matched := match_changed(snapshot, [typed]).files.get(typed):
        return matched
    if system:
        return system[0]
    close = _likely_meant(snapshot, typed, namesakes)
    hint = f"Did you mean {examples(close)}?" if close else "Give a path relative to the source root."
    raise NotFoundError(f"no unit reads {written}", hint=hint)


def _likely_meant(snapshot: Snapshot, typed: str, namesakes: Sequence[str]) -> list[str]:
    """The files of that name or a similar one, those whose folders are most like the typed ones first."""
    wanted = _loose(typed)[-255:]
    by_name = defaultdict(list)
    for path in snapshot.units_by_file:
        by_name[base_name(path).casefold()].append(path)
    similar = (
        path for name in difflib.get_close_matches(base_name(wanted), by_name) for path in by_name[name]
    )

    def unlikeness(path: str) -> tuple[bool, float, str]:
        ending = "/".join(_loose(path).split("/")[-1 - wanted.count("/") :])
        return is_system(path), -difflib.SequenceMatcher(None, wanted, ending).ratio(), path

    return [snapshot.name_of(path) for path in sorted(namesakes or similar, key=unlikeness)]
