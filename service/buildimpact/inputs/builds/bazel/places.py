"""The file behind a path that starts at Bazel's execution root, and the label behind an output."""

import os
import re
from collections.abc import Mapping

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.model.paths import below, clean, is_absolute, joined, parent

# A compiler that makes paths absolute shows the sandbox that it ran in.
_WORKING_FOLDER = re.compile(r"/proc/self/cwd/|.*/execroot/[^/]+/")
# Stands for the execution root of a build that ran on another machine.
_ELSEWHERE = "/<bazel>/execroot/_main"
_OBJECT = re.compile(r"bazel-out/[^/]+/bin/(?:external/([^/]+)/)?(?:(.*?)/)??_objs/(.+?)(?:/\d+)?/[^/]+")
_OUTPUT = re.compile(r"bazel-out/[^/]+/bin/(?:external/([^/]+)/)?(?:(.*)/)?([^/]+)")


class Places:
    """Gives absolute paths. Outputs lie in the workspace's `bazel-out`, and other repositories outside it.

    `links` gives the header behind each link of `_virtual_includes`, where the action graph is at hand.
    """

    def __init__(self, build: Build, execution_root: str | None, links: Mapping[str, str]) -> None:
        self._build, self._execution_root, self._links = build, execution_root, links
        self._placed: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if (path := self._placed.get(name)) is None:
            path = self._placed[name] = self._place(clean(name))
        return path

    def _place(self, name: str) -> str:
        if prefix := _WORKING_FOLDER.match(name):
            name = name[prefix.end() :]
        if is_absolute(name):
            return name
        name = self._links.get(name, name)
        if self._execution_root and (name.startswith("external/") or "/_virtual_" in name):
            name = self._behind_links(self._execution_root, name)
        if name.startswith("external/"):
            return f"{self._execution_root or _ELSEWHERE}/{name}"
        return joined(self._build.directory, name)

    def _behind_links(self, execution_root: str, name: str) -> str:
        """A virtual header is a link to its source, and a local repository may lie in the workspace."""
        real = clean(os.path.realpath(f"{execution_root}/{name}"))
        if (built := below(execution_root, real)) is not None:
            return built
        if (fetched := below(f"{parent(parent(execution_root))}/external", real)) is not None:
            return f"external/{fetched}"
        inside = below(clean(os.path.realpath(self._build.directory)), real)
        return inside or (name if name.startswith("external/") else real)


def label(repository: str | None, package: str | None, name: str) -> str:
    """The name that Bazel gives a module's repository has `+` or `~`, and needs `@@`."""
    at = "" if not repository else "@@" if re.search(r"[+~]", repository) else "@"
    return f"{at}{repository or ''}//{package or ''}:{name}"


def plain_label(text: str) -> str:
    """`@@//a:b` is `//a:b`."""
    match = re.fullmatch(r"@*([^/]*)//([^:]*):(.+)", text)
    return label(*match.groups()) if match else text


def label_of(output: str) -> str | None:
    """An object lies in `PACKAGE/_objs/TARGET`, or a numbered folder there. A program is `PACKAGE/TARGET`."""
    match = _OBJECT.fullmatch(output) or _OUTPUT.fullmatch(output)
    return label(*match.groups()) if match else None
