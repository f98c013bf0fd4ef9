"""The tracking logs of one project in one configuration, such as `Core.tlog/CL.read.1.tlog`.

Each tool has `read`, `write` and `command` logs. A line that starts with `^` names sources, joined by `|`,
and the lines below it belong to them. Paths are absolute and usually in capitals. Logs hold no durations.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.named_files import check_lengths, text_of
from buildimpact.lazy import cached_property
from buildimpact.model.paths import base_name, clean, parent

# A process id or a child process may follow the tool: `CL.15456.write.1.tlog`, `Lib-link.read.1.tlog`.
_LOG_NAME = re.compile(r"(?:microsoft\.build\.cpptasks\.)?([^.-]+).*\.(read|write|command)\.\d+\.tlog")
_USUAL_CONFIGURATIONS = ("debug", "release", "relwithdebinfo", "minsizerel")
_USUAL_PLATFORMS = ("x64", "win32", "x86", "arm64")


class Block(NamedTuple):
    sources: list[str]
    lines: list[str]


class Project:
    """`members` are the names of the files in its folder of logs."""

    def __init__(self, build: Build, folder: str, members: Iterable[str]) -> None:
        self._build, self.folder = build, folder
        self._members = {base_name(name).lower(): name for name in members}
        self._logs: dict[tuple[str, str], list[str]] = defaultdict(list)
        for lowered, name in sorted(self._members.items()):
            if match := _LOG_NAME.fullmatch(lowered):
                self._logs[match[1], match[2]].append(name)
        state = next((name for each, name in self._members.items() if each.endswith(".lastbuildstate")), None)
        self.name = base_name(state or folder).rpartition(".")[0] or base_name(folder)
        # The second line is like `Debug|x64|D:\Shop\|`.
        stated = re.search(r"\n([^|\n]+\|[^|\n]+)\|([^|\n]*)", self._text(state))
        self.configuration = stated[1] if stated else _configuration_in(folder)
        self.solution_folder = clean(stated[2]) if stated and stated[2] else None
        self.failed = any(name.endswith("unsuccessfulbuild") for name in self._members)

    @property
    def tools(self) -> list[str]:
        """In lower case. MSBuild's own list of further outputs, which has no read log, is no tool's."""
        return [tool for tool, kind in self._logs if kind == "read"]

    def blocks(self, tool: str, kind: str) -> Iterator[Block]:
        """From all logs of a kind. MSBuild merges them when a tool ends, but not if it is interrupted."""
        for name in self._logs.get((tool, kind), ()):
            text = self._text(name)
            before, *blocks = re.split(r"(?m)^\^", text)
            if _lines(before) or text[-1:] not in ("", "\n") or "\0" in text:
                self._build.warnings.add("records_damaged", self._build.folder.source[name].label)
            for block in blocks:
                heading, _, body = block.partition("\n")
                sources, lines = heading.strip().split("|"), _lines(body)
                paths = sources if kind == "command" else sources + lines
                check_lengths(paths, self._build.options.limits, name)
                yield Block(sources, lines)

    @cached_property
    def items(self) -> dict[str, str]:
        """The object of each source now in the project, in true letter case. Only in newer versions."""
        lines = _lines(self._text(self._members.get("cl.items.tlog")))
        check_lengths(lines, self._build.options.limits, self.folder)
        return dict(line.rsplit(";", 1) for line in lines if ";" in line)

    def _text(self, name: str | None) -> str:
        return text_of(self._build.folder.source[name]) if name else ""


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#")]


def _configuration_in(folder: str) -> str:
    """For logs without their .lastbuildstate."""
    parts = folder.split("/")[::-1]
    usual = (_USUAL_CONFIGURATIONS, _USUAL_PLATFORMS)
    found = (next((part for part in parts if part.lower() in names), None) for names in usual)
    return "|".join(filter(None, found))


def find_projects(build: Build, names: Iterable[str]) -> list[Project]:
    by_folder = defaultdict(list)
    for name in names:
        by_folder[parent(name)].append(name)
    projects = [Project(build, folder, members) for folder, members in sorted(by_folder.items())]
    lowered = {folder.lower() for folder in by_folder}
    return [
        project
        for project in projects
        # Module scans have their own folder. Visual Studio 2010's logs stay beside a later version's.
        if not project.folder.lower().endswith("_md.tlog")
        and f"{project.folder}/{project.name}.tlog".lower().lstrip("/") not in lowered
    ]


class TrueCase:
    """Gives each file one spelling: the true one as far as `known` paths show it, then lower case."""

    def __init__(self, known: Iterable[str]) -> None:
        self._true: dict[str, str] = {}
        self._spelled: dict[str, str] = {}
        for path in known:
            # These come from 8-bit text in the code page of the machine that built.
            self._spell(clean(path).partition("\ufffd")[0])

    def __call__(self, name: str) -> str:
        if (path := self._spelled.get(name)) is None:
            path = self._spelled[name] = self._spell(clean(name.lower() if name.isupper() else name))
        return path

    def _spell(self, path: str) -> str:
        drive, *parts = path.split("/")
        spelled = drive.upper()
        for part in parts:
            spelled = self._true.setdefault(f"{spelled}/{part}".lower(), f"{spelled}/{part}")
        return spelled
