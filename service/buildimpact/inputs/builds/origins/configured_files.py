"""What configuring a build makes of the files that it reads. Build tools list the inputs, but no outputs."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.layout import INSTALLED
from buildimpact.lazy import cached_property
from buildimpact.model.paths import base_name, contains, is_build_script, is_c_family, parent, suffixes

_TEMPLATE_ENDING = re.compile(r"\.(?:in|cmake|cmakein|meson|tmpl|template|cin|hin)\b|[._-]in$")
_NAME = r"""["']?([^\s"')]+)["']?"""
_CMAKE_CALL = re.compile(rf"(?i)configure_file\s*\(\s*{_NAME}\s+{_NAME}")
# Meson's keywords come in any order.
_ARGUMENTS = r"(?:[^()]|\([^()]{0,500}\)){0,500}?"
_MESON_CALL = re.compile(
    rf"configure_file\s*\((?={_ARGUMENTS}\binput\s*:\s*(?:files\s*\(\s*)?{_NAME})"
    rf"(?={_ARGUMENTS}\boutput\s*:\s*{_NAME})"
)
_READ_CALL = re.compile(rf"(?i)(?:file\s*\(\s*(?:READ|STRINGS|MD5|SHA\w+)\s+|\.read\s*\(\s*){_NAME}")
_PLACEHOLDER = re.compile(r"@\w+@|\$\{\w+\}|#\s*(?:cmake|meson)define")


def filled_name(template: str) -> str:
    """`config.h` for `config.h.in`, `config.in.h` and `config.h.cmake`."""
    return _TEMPLATE_ENDING.sub("", base_name(template))


def closest(path: str, candidates: Sequence[str]) -> list[str]:
    """Those whose folders end most like that of `path`."""
    endings = set(suffixes(parent(path)))
    shared = {each: len(endings.intersection(suffixes(parent(each)))) for each in candidates}
    best = max(shared.values(), default=0)
    return [each for each in candidates if shared[each] == best]


class ConfiguredFiles:
    """Paths are absolute. `read` holds the snapshot's files, since an archive may lack the generated ones."""

    def __init__(self, build: Build, read: Collection[str]) -> None:
        self._build, self._read = build, read
        steps = (step for step in build.graph.steps or () if step.kind == "configure")
        inputs = dict.fromkeys(path for step in steps for path in step.inputs if not INSTALLED.match(path))
        # A build among the sources shares its folder with them.
        private = not contains(build.directory, build.root or "")
        self._inputs = [
            path
            for path in inputs
            if not (private and contains(build.directory, path))
            and "/CMakeFiles/" not in path
            and not path.endswith(("/CMakeCache.txt", "/coredata.dat"))
        ]
        self._scripts = [path for path in self._inputs if _is_script(path)]
        self._others = [path for path in self._inputs if not _is_script(path)]

    @cached_property
    def _script_text(self) -> str:
        return "\n".join(self._build.text_at(path) or "" for path in self._scripts) if self._others else ""

    @cached_property
    def by_output_name(self) -> dict[str, list[str]]:
        """The templates, by the names that their outputs may have."""
        renamed = defaultdict(set)
        for call in (_CMAKE_CALL, _MESON_CALL):
            for template, output in call.findall(self._script_text):
                renamed[base_name(template)].add(base_name(output))
        templates = defaultdict(list)
        for path in self._others:
            for name in {filled_name(path), base_name(path), *renamed[base_name(path)]}:
                templates[name].append(path)
        return dict(templates)

    def templates_of(self, path: str) -> list[str]:
        candidates = [each for each in self.by_output_name.get(base_name(path), ()) if each != path]
        if len(candidates) < 2:
            return candidates
        text = self._build.text_at(path)
        same = [each for each in candidates if text is not None and self._build.text_at(each) == text]
        return closest(path, same or candidates)

    @property
    def fills_in_code(self) -> bool:
        """Whether some template is that of a header or a source."""
        named = self.by_output_name.items()
        return any(is_c_family(name) and name != base_name(path) for name, paths in named for path in paths)

    def may_have_written(self, path: str) -> bool:
        """Configuring writes the build tool's own files last, so a newer file is a step's."""
        plans = (step.outputs[0] for step in self._build.graph.steps or () if step.kind == "configure")
        written, configured = (self._build.member_at(each) for each in (path, next(plans, path)))
        return not (written and configured) or written.modified_ns() <= configured.modified_ns()

    def is_copy(self, template: str, path: str) -> bool:
        text = self._build.text_at(template)
        if text is None:
            return base_name(template) == base_name(path)
        return not _PLACEHOLDER.search(text) or text == self._build.text_at(path)

    @cached_property
    def _written_names(self) -> set[str]:
        folder = self._build.folder
        inputs = {path.removeprefix(self._build.directory + "/") for path in self._inputs}
        names = (name.removeprefix(folder.home) for name in folder.source if name.startswith(folder.home))
        endings = {ending for path in self._others for ending in suffixes(path)}
        return {base_name(name) for name in names if name not in inputs} | {
            base_name(name) for name in self._read if name not in endings and not INSTALLED.match(name)
        }

    @cached_property
    def _unused(self) -> list[str]:
        """The inputs that no known file was made of."""
        written = self._written_names if self._others else set()
        templates = {path for name, paths in self.by_output_name.items() if name in written for path in paths}
        return [path for path in self._others if path not in templates]

    @cached_property
    def data(self) -> list[str]:
        """The files whose values the scripts read, such as a VERSION file. Any output may depend on them."""
        named = set(map(base_name, _READ_CALL.findall(self._script_text)))
        unused = {path for path in self._unused if not is_build_script(path)}
        return [path for path in self._others if path in unused or base_name(path) in named]

    @cached_property
    def unmatched_templates(self) -> list[str]:
        """Those whose outputs are named by a variable, and so could be any configured file."""
        return [path for path in self._unused if is_build_script(path)]


def _is_script(path: str) -> bool:
    """`config.h.cmake` is a template, though it ends as a script does."""
    is_template = path.endswith(".in") or re.search(r"\.(?:h|hh|hpp|hxx|c|cc|cpp|cxx)\.cmake$", path)
    return is_build_script(path) and not is_template
