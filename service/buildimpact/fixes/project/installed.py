"""The files that a build installs. Programs that we are not shown include those headers."""

import json
import os
import re
from pathlib import Path

_CMAKE_RULE = re.compile(
    r'file\(INSTALL DESTINATION "(?:[^"\\]|\\.)*" TYPE \w+((?:[^")]|"(?:[^"\\]|\\.)*")*)\)'
)
_CMAKE_SCRIPT = re.compile(r'include\("([^"]+/cmake_install\.cmake)"\)')
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


def installed_paths(build_folder: str) -> set[str] | None:
    """Real paths of files and of whole folders. None if the build tool does not tell."""
    if (script := Path(build_folder, "cmake_install.cmake")).is_file():
        return set(map(os.path.realpath, _of_cmake(script)))
    try:
        listed = json.loads(Path(build_folder, "meson-info", "intro-installed.json").read_bytes())
    except (OSError, ValueError):
        return None
    return set(map(os.path.realpath, listed))


def _of_cmake(script: Path) -> list[str]:
    """A folder counts whole, whatever patterns its rule has."""
    text = os.fsdecode(script.read_bytes()) if script.is_file() else ""
    lists = (re.split(r"\s(?:FILES_MATCHING|REGEX)\s", rule)[0] for rule in _CMAKE_RULE.findall(text))
    paths = [path for each in lists for path in _QUOTED.findall(each) if os.path.isabs(path)]
    return paths + [path for below in _CMAKE_SCRIPT.findall(text) for path in _of_cmake(Path(below))]
