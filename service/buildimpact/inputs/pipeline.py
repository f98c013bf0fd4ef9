"""Turn a command's INPUT into a snapshot, with the checkout and the repository's settings that go with it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs import scan
from buildimpact.inputs.builds.discovery import is_unbuilt
from buildimpact.inputs.checkout.includes import enrich
from buildimpact.inputs.checkout.symlinks import through_links
from buildimpact.inputs.compile_database import DATABASE_NAME
from buildimpact.inputs.dispatch import detect, finish, listed_units, packed_config, read_source
from buildimpact.inputs.options import Reading, ReadOptions
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.model.paths import SOURCE_EXTENSIONS
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import FILE_NAME, RepoConfig, parse_config
from buildimpact.schemas.report import Basis
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.source import Member, Source, file_member

_BUILD_MARKS = (".ninja_deps", "build.ninja", "CMakeCache.txt", "config.status", "meson-info")
_PROJECT_MARKS = ("CMakeLists.txt", "meson.build", "Kconfig", "configure.ac", "MODULE.bazel", FILE_NAME)


@dataclass(frozen=True, kw_only=True)
class InputRequest:
    """INPUT, and the flags that say how to read it."""

    inputs: Sequence[Path]
    root: str | None = None
    build_dir: str | None = None
    include_dirs: Sequence[str] = ()
    units: Path | None = None
    config: Path | None = None
    basis: Basis | None = None
    system_files: bool = False
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Configured:
    """A request's options under one repository's .buildimpact.toml."""

    options: ReadOptions
    config: RepoConfig
    config_text: str | None


@dataclass(frozen=True)
class Opened:
    snapshot: Snapshot
    # What was read, for stderr.
    found: str
    configured: Configured
    # The source root on this disk, and its git repository.
    tree: Path | None = None
    repository: Repository | None = None
    # The scan of `tree`, which can go on to its commits.
    scanner: scan.Scanner | None = None
    # A build's or Doxygen's snapshot with the includes of `tree`, before [paths] was applied.
    with_excluded: Snapshot | None = None


def open_input(request: InputRequest) -> Opened:
    trees = [path for path in request.inputs if _is_source_tree(path, request.basis)]
    tree = trees[0] if len(trees) == 1 else None
    others = [path for path in request.inputs if path != tree]
    with open_paths(others, request.limits) as source:
        basis = request.basis or detect(source)
        if basis == "scan" and len(request.inputs) > 1:
            _refuse_several_trees(request.inputs, source)
        if tree is None and basis == "scan" and len(others) == 1 and others[0].is_dir():
            return _scanned(others[0], {}, request)
        # A build folder that is only configured still lists the units.
        if tree is not None and (basis in (None, "scan") or (basis == "compiler" and is_unbuilt(source))):
            return _scanned(tree, source, request)
        if basis == "scan":
            configured = configure(request, None, packed_config(source))
            reading = read_source(source, configured.options, basis)
            return Opened(reading.snapshot, reading.found, configured)
        return _joined_to_checkout(read_source(source, _options(request), basis), tree, request)


def configure(request: InputRequest, tree: Path | None, packed: Member | None = None) -> Configured:
    """`--config`, else the file `packed` with the sources, else that of `tree` or the working folder."""
    path = request.config or (tree or Path()) / FILE_NAME
    member = file_member(str(path)) if request.config or (not packed and path.is_file()) else packed
    text = member.text() if member else None
    config = parse_config(text, member.label if member else FILE_NAME)
    include_dirs = (*(from_root(each, tree) for each in request.include_dirs), *config.paths.include_dirs)
    rules = msgspec.structs.replace(config.paths, include_dirs=include_dirs)
    return Configured(replace(_options(request), rules=rules), config, text)


def _options(request: InputRequest) -> ReadOptions:
    return ReadOptions(
        root=request.root,
        build_dir=request.build_dir,
        units=file_member(str(request.units)) if request.units else None,
        system_files=request.system_files,
        local=True,
        limits=request.limits,
    )


def from_root(path: str, tree: Path | None) -> str:
    """A shell completes paths that are absolute, start from the working folder, or pass through a link."""
    if tree is None:
        return path
    given = tree.resolve() / path if os.path.exists(tree / path) else Path(path)
    typed = Path(os.path.realpath(given.parent), given.name)
    if typed == given and not Path(path).is_absolute():
        return path
    inside = typed.is_relative_to(tree.resolve()) and (os.path.exists(typed) or Path(path).is_absolute())
    return typed.relative_to(tree.resolve()).as_posix() if inside else path


def _is_source_tree(path: Path, basis: Basis | None) -> bool:
    """Tell a project's own folder without walking it, and so without meeting the builds that lie in it."""
    if not path.is_dir() or basis in ("compiler", "doxygen"):
        return False
    if not (path / ".git").exists() and any((path / mark).exists() for mark in _BUILD_MARKS):
        return False
    if any((path / mark).exists() for mark in _PROJECT_MARKS):
        return True
    sources = (f":(icase)*{extension}" for extension in SOURCE_EXTENSIONS)
    return _in_git(path) and Repository(path).ask("ls-files", "--", *sources) is not None


def _refuse_several_trees(inputs: Sequence[Path], source: Source) -> None:
    """Paths start at one root. Of `src include`, the headers would be lost or lose their folder."""
    marks = (*_BUILD_MARKS, DATABASE_NAME, ".ninja_log")
    folders = [
        path
        for path in dict.fromkeys(inputs)
        if _is_source_tree(path, None)
        or (path.is_dir() and not any((path / mark).exists() for mark in marks))
    ]
    if len(folders) > 1 and detect(source) == "scan":
        raise InputError(
            f"{', '.join(map(str, folders))}: a scan reads one folder of sources",
            hint=f"Give the folder that holds them all, and exclude the rest in {FILE_NAME}.",
        )


def _in_git(folder: Path) -> bool:
    """Spares starting git where it would find nothing."""
    folder = folder.resolve()
    return "GIT_DIR" in os.environ or any((each / ".git").exists() for each in (folder, *folder.parents))


def _repository(folder: Path) -> Repository | None:
    return Repository.at(folder) if _in_git(folder) else None


def _tracking(folder: Path) -> Repository | None:
    """The repository around `folder`, unless the folder merely lies in it, as an unpacked download may."""
    repository = _repository(folder)
    is_top = (folder / ".git").exists()
    return repository if repository and (is_top or repository.ask("ls-tree", "HEAD")) else None


def _scanned(tree: Path, beside: Source, request: InputRequest) -> Opened:
    configured = configure(request, tree)
    options = configured.options
    if options.units is None and DATABASE_NAME not in beside and (tree / DATABASE_NAME).is_file():
        options = replace(options, units=file_member(str(tree / DATABASE_NAME)))
    scanner = scan.Scanner(tree, options, listed_units(beside, options, "scan"))
    reading = finish(scanner.reading, beside, options, None)
    units = options.units or beside.get(DATABASE_NAME)
    found = f"{reading.found}, with the units of {units.label}" if units else reading.found
    return Opened(reading.snapshot, found, configured, tree, _tracking(tree), scanner)


def _joined_to_checkout(reading: Reading, tree: Path | None, request: InputRequest) -> Opened:
    """Add includes from the tree that was given, the input's own root, or the checkout we are in."""
    read = reading.snapshot
    built_here = bool(reading.root) and os.path.isdir(reading.root or "")
    if read.basis == "compiler" and not built_here and not request.root:
        # CMake's source folder may lie below the top of the repository, and only the checkout can tell.
        read = replace(read, root_guessed=True)
    for candidate in _candidate_trees(reading, tree):
        configured = configure(request, candidate)
        enriched = enrich(read, candidate, configured.options)
        if enriched is not read:
            if not built_here and (merged := through_links(enriched, candidate)):
                enriched = enrich(merged, candidate, configured.options)
            snapshot = apply_rules(enriched, configured.options.rules)
            found = f"{reading.found}, with includes from {candidate}"
            return Opened(
                snapshot, found, configured, candidate, _tracking(candidate), with_excluded=enriched
            )
    configured = configure(request, tree)
    return Opened(apply_rules(reading.snapshot, configured.options.rules), reading.found, configured)


def _candidate_trees(reading: Reading, tree: Path | None) -> list[Path]:
    if tree is not None:
        # A build's paths start at the top of the checkout that holds its sources.
        above = reading.root and tree.resolve().is_relative_to(os.path.realpath(reading.root))
        return [tree, Path(reading.root)] if reading.root and above else [tree]
    candidates = [Path(reading.root)] if reading.root and Path(reading.root).is_dir() else []
    if here := _repository(Path()):
        top = here.top().folder
        # A guessed root may lie below the checkout's top, from which git names its paths.
        candidates.insert(0 if reading.snapshot.root_guessed else len(candidates), top)
    return list(dict.fromkeys(each.resolve() for each in candidates))
