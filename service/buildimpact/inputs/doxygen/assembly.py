"""Turn what the runs say into one snapshot."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import cast

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.doxygen.documented_files import Findings
from buildimpact.inputs.doxygen.file_paths import find_root, locate, name_files
from buildimpact.inputs.doxygen.graphs.reduction import Edges, fewest_edges, reach_counts
from buildimpact.inputs.doxygen.namesakes import possible_namesakes, settle_namesakes
from buildimpact.inputs.doxygen.warnings import NO_UNITS, is_complete, notices_for
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.model.closure import Includes, reached_from
from buildimpact.model.paths import base_name, is_absolute, is_system
from buildimpact.model.records import units_of
from buildimpact.model.snapshot import IncludeKind, Snapshot, default_sources
from buildimpact.schemas.report import examples

# Doxygen's default FILE_PATTERNS skip these, and with them all that they include.
_SKIPPED_BY_DEFAULT = (".tpp", ".tcc", ".def", ".cuh")


def assemble(runs: Sequence[Findings], options: ReadOptions, listed: Sequence[Compilation]) -> ReadResult:
    used = sum((Counter(run.used) for run in runs), Counter[str]())
    if not used:
        raise _refusal(_troubles(runs))
    named = [(run, edges := run.edges(), *name_files(edges, run)) for run in runs if run.used]
    partial = {path for *_, ends in named for path in ends}
    whole = {path for _, _, paths, _ in named for path in paths.values()} - partial
    root = find_root(whole, options)
    if root is not None and is_absolute(root):
        # Doxygen left some paths under the root whole, so what it stripped from others is a deeper folder.
        partial |= {path for path in whole if not is_system(path)}

    direct: dict[str, dict[str, None]] = defaultdict(dict)
    reached: dict[str, set[str]] = defaultdict(set)
    spellings: dict[tuple[str, str], str] = {}
    for run, edges, paths, _ in named:
        if root is not None:
            paths = {key: path if path in partial else locate(root, path) for key, path in paths.items()}
        for key, path in paths.items():
            direct[path].update(dict.fromkeys(map(paths.__getitem__, run.direct.get(key, ()))))
            reached[path].update(map(paths.__getitem__, edges[key]))
        spellings |= {(paths[key], paths[other]): each for (key, other), each in run.spellings.items()}
    mistaken, doubtful = settle_namesakes(spellings, listed)
    for includer, target in mistaken:
        del direct[includer][target]
        reached[includer].remove(target)
    if set(used) != {"XML files"}:
        doubtful |= possible_namesakes(reached)
    candidates = default_sources(reached, cast(Includes, reached))
    sources = [path for path in candidates if not is_system(path)]
    kind, includes = _includes(direct, reached, keep_system=options.system_files)

    troubles = _troubles(runs)
    troubles["doxygen_unresolved"] = _unresolved(runs, includes)
    troubles["doxygen_namesakes"] = sorted(doubtful)
    troubles["doxygen_outside_root"] = list(filter(is_system, candidates)) if options.root is None else []
    if len(named) > 1:
        troubles["doxygen_several_runs"] = [_describe(run.used) for run, *_ in named]
    if not any(reached.values()) and not any(run.unresolved or run.may_lack_folders for run in runs):
        troubles["doxygen_no_includes"] = list(used)
    warnings = notices_for(troubles) + ([] if sources else [NO_UNITS])
    snapshot = Snapshot(
        "doxygen",
        units_of(sources),
        include_kind=kind,
        includes=includes,
        partial_paths=frozenset(partial & includes.keys()),
        root_guessed=options.root is None and (root is not None or any(run.root_guessed for run in runs)),
        complete=is_complete(troubles),
        warnings=tuple(warnings),
    )
    return ReadResult(snapshot, _describe(used), root)


def _includes(
    direct: Edges, reached: Edges, *, keep_system: bool
) -> tuple[IncludeKind, dict[str, tuple[str, ...]]]:
    if not keep_system and (outside := set(filter(is_system, reached))):
        direct = {
            path: [each for each in direct[path] if each not in outside] for path in direct.keys() - outside
        }
        reached = _bypass(reached, outside)
    if any(len(direct[path]) < len(targets) for path, targets in reached.items()) and (
        not any(direct.values()) or reach_counts(direct) != reach_counts(reached)
    ):
        return "implied", fewest_edges(reached)
    return "direct", {path: tuple(each for each in direct[path] if each != path) for path in sorted(direct)}


def _bypass(edges: Edges, dropped: set[str]) -> Edges:
    """Drop files, and give their includers what they led to."""
    behind: dict[str, set[str]] = {}
    kept = {}
    for path in edges.keys() - dropped:
        kept[path] = set(edges[path]) - dropped
        for entry in dropped.intersection(edges[path]):
            if entry not in behind:
                seen = reached_from([entry], lambda each: edges[each] if each in dropped else ())
                behind[entry] = seen - dropped
            kept[path] |= behind[entry]
    return kept


def _unresolved(runs: Sequence[Findings], files: Collection[str]) -> list[str]:
    """Most are system headers. A name that several project files share is one that Doxygen gave up on."""
    shared = {name for name, count in Counter(map(base_name, files)).items() if count > 1}
    spellings = {spelling for run in runs for spelling in run.unresolved}
    return sorted(
        each for each in spellings if base_name(each) in shared or each.endswith(_SKIPPED_BY_DEFAULT)
    )


def _troubles(runs: Sequence[Findings]) -> dict[str, list[str]]:
    troubles = defaultdict(list)
    for run in runs:
        for code, items in run.troubles.items():
            troubles[code].extend(items)
    return troubles


def _describe(used: Mapping[str, int]) -> str:
    return " and ".join(
        f"{count:,} Doxygen {form if count > 1 else form.replace('maps', 'map').removesuffix('s')}"
        for form, count in used.items()
    )


def _refusal(troubles: Mapping[str, Sequence[str]]) -> InputError:
    if damaged := troubles.get("doxygen_damaged"):
        return InputError(
            f"cannot read {examples(damaged)}",
            hint="Copy the files again, or rerun Doxygen into an empty folder.",
        )
    hint = (
        "Supply Doxygen's XML (GENERATE_XML=YES), or its whole HTML folder or the *__incl.map files in it "
        "(EXTRACT_ALL=YES, SHOW_FILES=YES, HAVE_DOT=YES)."
    )
    if others := troubles.get("not_include_graphs"):
        return InputError(
            f"{examples(others)}: a class, call or directory graph, not an include graph", hint=hint
        )
    if missing := troubles.get("doxygen_missing"):
        return InputError(f"the Doxygen output lacks {examples(missing)}", hint=hint)
    return InputError("the input describes no source file or header in a form that Doxygen writes", hint=hint)
