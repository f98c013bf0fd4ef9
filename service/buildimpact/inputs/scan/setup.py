"""Place a list of compilations in the scanned tree, which may lie elsewhere than where they were made."""

from collections import Counter
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from buildimpact.inputs.compile_database import Compilation, implied_layout, working_folder
from buildimpact.inputs.layout import Layout, given_folder
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.scan.conditions.predefined import Predefined, header_macros, unit_macros
from buildimpact.inputs.scan.lexing import Lexer, lex, lex_whole
from buildimpact.inputs.scan.resolve.search_paths import SearchPath
from buildimpact.model.paths import clean, is_absolute, is_system, joined, suffixes
from buildimpact.model.scan_method import WITH_COMMANDS
from buildimpact.repo_config import Platform
from buildimpact.toolchain.command_line import Flags


class ListedUnit(NamedTuple):
    # From its output. None if it is known only by its source.
    key: str | None
    source: str
    # Its place in `ScanSetup.searches`.
    search: int
    # For each forced include, the paths that the compiler tries.
    forced: tuple[tuple[str, ...], ...]
    # None without its whole command.
    macros: Predefined | None


@dataclass(frozen=True)
class ScanSetup:
    """What a scan knows before it reads a file."""

    layout: Layout
    include_dirs: tuple[str, ...]
    # The given include folders that cannot lead to any file.
    absent_dirs: tuple[str, ...]
    # What the code is taken to be compiled for, where no command says.
    platform: Platform
    # None without a list of units.
    units: tuple[ListedUnit, ...] | None = None
    # Empty without compiler commands.
    searches: tuple[SearchPath, ...] = ()

    @property
    def lexer(self) -> Lexer:
        return lex_whole if self.searches else lex

    @property
    def method(self) -> str:
        """For `Snapshot.scan_method`."""
        return WITH_COMMANDS if self.searches else self.platform


def set_up_scan(
    options: ReadOptions,
    compilations: Sequence[Compilation] | None,
    files: Collection[str],
    folder: Path | None,
) -> ScanSetup:
    """`files` are the tree's; `folder` is where it lies on this disk, if it does."""
    here = clean(str(folder.resolve())) if folder else None
    layout = _layout(options, compilations or (), files, here)

    def inside(folders: Sequence[str]) -> tuple[str, ...]:
        paths = (Layout(here, None).relative(layout.relative(clean(each))) for each in folders)
        return tuple(
            dict.fromkeys("" if path == "." else path for path in paths if not is_system(path + "/"))
        )

    include_dirs = inside(options.rules.include_dirs)
    absent = tuple(
        each
        for each in options.rules.include_dirs
        if not any(_holds_any(inner, files) for inner in inside([each]))
    )
    platform = options.rules.platform
    if compilations is None:
        return ScanSetup(layout, include_dirs, absent, platform)
    searches: dict[SearchPath, int] = {}

    @cache
    def place(
        directory: str | None,
        quote_dirs: tuple[str, ...],
        folders: tuple[str, ...],
        forced: tuple[str, ...],
        flags: Flags | None,
    ) -> tuple[int, tuple[tuple[str, ...], ...]]:
        search = SearchPath(
            inside(quote_dirs), inside((*folders, *options.rules.include_dirs)), header_macros(flags)
        )
        starts = (directory, *quote_dirs, *folders)
        tried = (inside([joined(start, name) for start in starts]) for name in forced)
        return searches.setdefault(search, len(searches)), tuple(filter(None, tried))

    units = tuple(
        ListedUnit(
            layout.key(each.output) if each.output else None,
            layout.relative(each.source),
            *place(each.directory, each.quote_dirs, each.include_dirs, each.forced, each.flags),
            unit_macros(each.flags, each.source, platform),
        )
        for each in compilations
    )
    # Without every command whole, as when a response file is not at hand, a guess finds more.
    has_commands = all(
        each.flags.text if each.flags else each.include_dirs or each.quote_dirs for each in compilations
    )
    return ScanSetup(layout, include_dirs, absent, platform, units, tuple(searches) if has_commands else ())


def _holds_any(folder: str, files: Collection[str]) -> bool:
    """A link to a folder is listed as one file."""
    prefix = folder + "/"
    return not folder or any(path.startswith(prefix) or prefix.startswith(path + "/") for path in files)


def _layout(
    options: ReadOptions, compilations: Sequence[Compilation], files: Container[str], here: str | None
) -> Layout:
    """The root is the folder below which most of the listed sources are the tree's files."""
    build_dir = given_folder(options.build_dir, options) or working_folder(compilations)
    if options.root:
        return Layout(given_folder(options.root, options), build_dir)
    votes = Counter(
        source[: -len(tail)].rstrip("/") or ("/" if is_absolute(source) else "")
        for source in {each.source for each in compilations}
        for tail in suffixes(source)
        if tail in files
    )
    if not votes:
        return Layout(here, build_dir) if here or not compilations else implied_layout(compilations, options)
    return Layout(
        max(votes, key=lambda root: (votes[root], root == here, -len(root), root)) or None, build_dir
    )
