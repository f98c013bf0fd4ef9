"""Turn a command's INPUT into a snapshot: detect its kind, read it, attach the checkout, apply [paths]."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs import scan
from buildimpact.inputs.builds.unbuilt import Unbuilt, find_unbuilt
from buildimpact.inputs.checkout.conditions import decide_conditions
from buildimpact.inputs.checkout.includes import enrich
from buildimpact.inputs.checkout.parse_density import with_parse_density
from buildimpact.inputs.checkout.recent_edits import check_recent_edits
from buildimpact.inputs.checkout.symlinks import through_links
from buildimpact.inputs.checkout.system.banned_names import unknown_names
from buildimpact.inputs.compile_database import DATABASE_NAME
from buildimpact.inputs.dispatch import detect, finish, listed_units, packed_config, read_source
from buildimpact.inputs.options import BuildTimes, ReadOptions, ReadResult
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.source_tree import (
    candidate_trees,
    from_root,
    is_source_tree,
    refuse_several_trees,
    tracking_repository,
)
from buildimpact.model.budget_globs import check_with_checkout
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import FILE_NAME, Platform, RepoConfig, parse_config
from buildimpact.schemas.report import Basis, Notice
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.source import Member, Source, file_member
from buildimpact.sources.trees import checkout_tree
from buildimpact.toolchain.command_line import Flags
from buildimpact.toolchain.files_read import Preprocessor


@dataclass(frozen=True, kw_only=True)
class InputRequest:
    """INPUT, and the flags that say how to read it."""

    inputs: Sequence[Path]
    root: str | None = None
    build_dir: str | None = None
    include_dirs: Sequence[str] = ()
    platform: Platform | None = None
    units: Path | None = None
    config: Path | None = None
    basis: Basis | None = None
    configuration: str | None = None
    system_files: bool = False
    # Read for a list of what is affected, which needs what [paths] excludes, and a scanned build's steps.
    for_affected: bool = False
    preprocess: Preprocessor | None = None
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class InputSettings:
    """A repository's .buildimpact.toml, and the read options that it and the flags give together."""

    options: ReadOptions
    config: RepoConfig
    config_text: str | None


@dataclass(frozen=True)
class LocalInput:
    """A snapshot that was read on this machine, with the checkout and the settings that go with it."""

    snapshot: Snapshot
    # What was read, for stderr.
    found: str
    settings: InputSettings
    # The source root on this disk, and its git repository.
    tree: Path | None = None
    repository: Repository | None = None
    # The scan of `tree`, which can scan its commits too.
    scanner: scan.Scanner | None = None
    # A build's or Doxygen's snapshot as it was before [paths] excluded anything.
    with_excluded: Snapshot | None = None
    # These are as in ReadResult.
    root: str | None = None
    build_dir: str | None = None
    times: BuildTimes = field(default_factory=BuildTimes)
    flags: Mapping[str, Flags | None] = field(default_factory=dict)


def open_input(request: InputRequest) -> LocalInput:
    local = _read_input(request)
    # Say what keeps a budget from being judged. These warnings go with the snapshot when it is pushed.
    notices = [*_git_refusal(local), *_budget_globs(local)]
    if not notices:
        return local
    snapshot = local.snapshot
    warned = replace(snapshot, warnings=(*notices, *snapshot.warnings), known_reach=snapshot.reach)
    return replace(local, snapshot=warned)


def _git_refusal(local: LocalInput) -> Iterator[Notice]:
    if local.tree and not local.repository and (error := Repository.refusal(local.tree)):
        yield Notice("git_refused", f"The change and its base are unknown: {error.message}. {error.hint}")


def _budget_globs(local: LocalInput) -> list[Notice]:
    budget = local.settings.config.budget
    if not (budget and (budget.reach or budget.forbid) and local.tree):
        return []
    files = checkout_tree(local.tree)[1]
    names = unknown_names(budget, local.snapshot, files, local.flags.values(), local.tree)
    return [*check_with_checkout(budget, local.snapshot, files), *names]


def _read_input(request: InputRequest) -> LocalInput:
    trees = [path for path in request.inputs if request.basis in (None, "scan") and is_source_tree(path)]
    tree = trees[0] if len(trees) == 1 else None
    others = [path for path in request.inputs if path != tree]
    if request.preprocess:
        others = _holding_commands(others, request)
    with open_paths(others, request.limits) as source:
        # Detect the most exact kind of input.
        basis = "compiler" if request.preprocess else request.basis or detect(source)
        if basis == "scan" and len(request.inputs) > 1 and detect(source) == "scan":
            refuse_several_trees(request.inputs)

        # Read it. A scan finds the includes and applies [paths] as it goes, so it ends here.
        if tree is None and basis == "scan" and len(others) == 1 and others[0].is_dir():
            return _scan_tree(others[0], {}, request)
        if tree is not None and basis in (None, "scan"):
            return _scan_tree(tree, source, request)
        if basis in (None, "compiler") and (unbuilt := find_unbuilt(source, tree, _flag_options(request))):
            return _scan_tree(unbuilt.tree, source, request, unbuilt)
        if basis == "scan":
            settings = load_input_settings(request, None, packed_config(source))
            result = read_source(source, settings.options, basis)
            return LocalInput(result.snapshot, result.found, settings)
        result = read_source(source, _flag_options(request), basis)

    # Attach the checkout, which knows the includes, and apply its [paths].
    local = _attach_checkout(result, tree, request)
    snapshot = apply_rules(local.snapshot, local.settings.options.rules)
    return replace(
        local,
        snapshot=snapshot,
        with_excluded=local.snapshot,
        root=result.root,
        build_dir=result.build_dir,
        flags=result.flags,
        times=result.times,
    )


def load_input_settings(
    request: InputRequest, tree: Path | None, packed: Member | None = None
) -> InputSettings:
    """Use `--config`, else the file `packed` with the sources, else that of `tree` or the working folder."""
    path = request.config or (tree or Path()) / FILE_NAME
    member = file_member(str(path)) if request.config or (not packed and path.is_file()) else packed
    text = member.text() if member else None
    config = parse_config(text, member.label if member else FILE_NAME)
    include_dirs = (*(from_root(each, tree) for each in request.include_dirs), *config.paths.include_dirs)
    rules = msgspec.structs.replace(
        config.paths,
        exclude=() if request.for_affected else config.paths.exclude,
        include_dirs=include_dirs,
        platform=request.platform or config.paths.platform,
    )
    return InputSettings(replace(_flag_options(request), rules=rules), config, text)


def _flag_options(request: InputRequest) -> ReadOptions:
    return ReadOptions(
        root=request.root,
        build_dir=request.build_dir,
        configuration=request.configuration,
        units=file_member(str(request.units)) if request.units else None,
        system_files=request.system_files,
        local=True,
        preprocess=request.preprocess,
        limits=request.limits,
    )


def _holding_commands(others: list[Path], request: InputRequest) -> list[Path]:
    """The inputs to search for compile commands. A checkout that is given alone holds its build folder."""
    if request.basis not in (None, "compiler"):
        raise InputError(
            f"--preprocess asks the compiler, so it cannot give --basis {request.basis}",
            hint="Leave out one of the two.",
        )
    return others if others or request.units else list(request.inputs)


def _scan_tree(
    tree: Path, beside: Source, request: InputRequest, unbuilt: Unbuilt | None = None
) -> LocalInput:
    """`beside` holds the other inputs, such as a configured build folder that lists the units."""
    settings = load_input_settings(request, tree)
    options = settings.options
    if options.units is None and DATABASE_NAME not in beside and (tree / DATABASE_NAME).is_file():
        options = replace(options, units=file_member(str(tree / DATABASE_NAME)))
    if unbuilt:
        # Under Make, compilers run in subfolders, so their commands do not tell the build folder.
        options = replace(options, build_dir=options.build_dir or unbuilt.build.build_dir)
    listed = unbuilt.units if unbuilt and not request.units else None
    scanner = scan.Scanner(tree, options, listed or listed_units(beside, options, "scan"))
    result = finish(scanner.reading, beside, options, None)
    units = options.units or beside.get(DATABASE_NAME)
    found = f"{result.found}, with the units of {units.label}" if units else result.found
    snapshot = result.snapshot
    if unbuilt:
        snapshot = replace(snapshot, warnings=(*unbuilt.notices, *snapshot.warnings))
        snapshot = unbuilt.with_plan(snapshot, result.root) if request.for_affected else snapshot
    repository = tracking_repository(tree)
    return LocalInput(
        snapshot, found, settings, tree, repository, scanner, root=result.root, build_dir=result.build_dir
    )


def _attach_checkout(result: ReadResult, given: Path | None, request: InputRequest) -> LocalInput:
    """Add the includes of the first candidate tree that holds the snapshot's files."""
    read = result.snapshot
    built_here = bool(result.root) and os.path.isdir(result.root or "")
    if read.basis == "compiler" and not built_here and not request.root:
        # CMake's source folder may lie below the top of the repository, and only the checkout can tell.
        read = replace(read, root_guessed=True)
    just_read = request.preprocess and built_here and not read.root_guessed and given is None
    for tree in candidate_trees(result, given):
        settings = load_input_settings(request, tree)
        if request.for_affected and just_read:
            # Includes only explain counts and check old records, and take most of a repeated run's time.
            return LocalInput(read, result.found, settings, tree, tracking_repository(tree))
        enriched = enrich(read, tree, settings.options, result.build_dir)
        if enriched is not read:
            if not built_here and (merged := through_links(enriched, tree)):
                enriched = enrich(merged, tree, settings.options, result.build_dir)
            enriched = decide_conditions(enriched, tree, result)
            enriched = with_parse_density(enriched, tree, result)
            repository = tracking_repository(tree)
            # What a compiler has just answered cannot have missed an edit.
            if repository and not just_read:
                enriched = check_recent_edits(enriched, result, repository, settings.options.rules)
            found = f"{result.found}, with includes from {tree}"
            return LocalInput(enriched, found, settings, tree, repository)
    return LocalInput(result.snapshot, result.found, load_input_settings(request, given))
