"""The `bin` folders of a Bazel build: `bazel-out/CONFIGURATION/bin`, to one of which `bazel-bin` links.

Folders of earlier configurations stay. A tool that the build runs is compiled in one whose name has `-exec`,
and a rule that changes options for its dependencies adds one whose name ends in `-ST-HASH`.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.configurations import choose_configuration
from buildimpact.inputs.named_files import head_of
from buildimpact.model.paths import clean, parent
from buildimpact.sources.source import Member, modified_ns, walk_folder

_OUTPUT = re.compile(r"bazel-out/([^/\s]+)/bin/(\S+?)(?:\.o:|$)", re.MULTILINE)
_OWN_ENDING = re.compile(r"(?:\.d|-\d+\.params)$")


@dataclass(frozen=True)
class OutputTree:
    configuration: str
    # By their paths from the execution root.
    files: dict[str, Member]
    # Where Bazel ran its actions, if that is on this disk.
    execution_root: str | None
    # The input is the configuration that Bazel built last.
    is_latest: bool


def is_for_tools(configuration: str) -> bool:
    return "-exec" in configuration or configuration == "host"


def read_output_tree(build: Build, names: Sequence[str]) -> OutputTree | None:
    """The chosen configuration with its tools. None if no file tells which configuration it is of."""
    source = build.folder.source
    if not (folders := _bin_folders(build, names)):
        return None
    execution_root = _execution_root(source[names[0]]) if build.options.local else None
    latest = _latest(execution_root)
    sizes = Counter(
        _family(configuration)
        for prefix, configuration in folders.items()
        for name in names
        if name.startswith(prefix)
    )
    main = {name: size for name, size in sizes.items() if not is_for_tools(name)} or sizes
    chosen = choose_configuration(build, main, latest if latest in main else None)

    def belongs(configuration: str) -> bool:
        return _family(configuration) == chosen or is_for_tools(configuration)

    files = {
        f"bazel-out/{configuration}/bin/{name.removeprefix(prefix)}": member
        for prefix, configuration in folders.items()
        if belongs(configuration)
        for name, member in source.items()
        if name.startswith(prefix)
    }
    for beside in sorted(Path(execution_root, "bazel-out").glob("*/bin")) if execution_root else ():
        if belongs(configuration := beside.parent.name) and configuration not in folders.values():
            files |= {f"bazel-out/{configuration}/bin/{name}": member for name, member in walk_folder(beside)}
    return OutputTree(chosen, files, execution_root, latest == chosen)


def workspace_of(execution_root: str) -> str:
    """Bazel notes the workspace's path beside its execution root."""
    return clean(Path(parent(execution_root), "DO_NOT_BUILD_HERE").read_text(errors="replace").strip())


def last_built(execution_root: str) -> int:
    """In nanoseconds. Bazel writes its status file in every build, and its action cache at the end of one."""
    cache = Path(execution_root).parents[1] / "action_cache"
    written = [Path(execution_root, "bazel-out/volatile-status.txt"), *cache.glob("*")]
    return max(modified_ns(str(path)) for path in written)


def _family(configuration: str) -> str:
    return configuration.partition("-ST-")[0]


def _bin_folders(build: Build, names: Sequence[str]) -> dict[str, str]:
    """The configuration of each prefix of member names. Depfiles and parameters name their own place."""
    folders: dict[str, str] = {}
    for name in names:
        stem = _OWN_ENDING.sub("", name)
        if stem != name and not name.startswith(tuple(folders)):
            for configuration, inside in _OUTPUT.findall(head_of(build.folder.source[name])):
                if f"/{stem}".endswith(f"/{inside}"):
                    folders[stem.removesuffix(inside)] = configuration
                    break
    return folders


def _execution_root(member: Member) -> str | None:
    top, found, _ = clean(os.path.realpath(parent(member.path or ""))).rpartition("/bazel-out/")
    return top if member.path and found and os.path.isfile(f"{parent(top)}/DO_NOT_BUILD_HERE") else None


def _latest(execution_root: str | None) -> str | None:
    if not execution_root:
        return None
    return Path(workspace_of(execution_root), "bazel-bin").resolve().parent.name
