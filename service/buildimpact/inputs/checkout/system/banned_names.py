"""Find the header names in `forbid` rules that stand for no header. A misspelt one would ban nothing."""

import difflib
import glob
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from buildimpact.inputs.checkout.system.installed import search_folders
from buildimpact.model.banned import banned_matcher, is_header_name
from buildimpact.model.paths import glob_matcher
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import bare_name
from buildimpact.repo_config import Budget
from buildimpact.schemas.report import Notice
from buildimpact.toolchain.command_line import Flags
from buildimpact.toolchain.standard_headers import STANDARD_HEADERS


def unknown_names(
    budget: Budget, snapshot: Snapshot, files: Collection[str], commands: Iterable[Flags | None], tree: Path
) -> Iterator[Notice]:
    """`files` are the checkout's. A library may be banned where it is not installed, so this only warns."""
    # Without system files, a ban by name gets no verdict anyway.
    if snapshot.system_cost != "known":
        return
    folders = search_folders(
        snapshot, (each for flags in set(commands) if flags for each in flags.include_dirs), tree
    )
    for banned in dict.fromkeys(rule.included for rule in budget.forbid):
        name = bare_name(banned)
        if not (is_header_name(banned) or banned.isidentifier()) or name in STANDARD_HEADERS:
            continue
        if any(map(banned_matcher(banned, snapshot), (*snapshot.units_by_file, *files))):
            continue
        own = next(filter(glob_matcher([f"**/{name}"]), sorted(files)), None)
        is_installed = any(any(glob.iglob(name, root_dir=folder)) for folder in folders)
        if own and (own in snapshot.units_by_file or not is_installed):
            advice = f"A name covers only system and third-party files, so write a glob for {own}."
        elif is_installed:
            continue
        elif close := difflib.get_close_matches(name.lower()[:255], sorted(STANDARD_HEADERS), 1, 0.8):
            advice = f"Did you mean <{close[0]}>?"
        else:
            advice = "Check its spelling, unless it is installed only elsewhere."
        message = (
            f"The budget forbids {banned.strip()}, which is no standard header or library of this build."
        )
        yield Notice("budget_name_unknown", f"{message} {advice}")
