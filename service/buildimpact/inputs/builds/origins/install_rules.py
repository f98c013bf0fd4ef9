"""What CMake's install scripts copy. In a superbuild, one project installs headers for the next."""

import re
from collections.abc import Iterable

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import base_name, joined, parent

_SCRIPT = "cmake_install.cmake"
_PREFIX = re.compile(r'set\(CMAKE_INSTALL_PREFIX "([^"]+)"\)')
_INSTALL = re.compile(r'file\(INSTALL DESTINATION "([^"]+)" TYPE (\w+)([^\n]{0,500}?) FILES((?:\s+"[^"]+")+)')
_RENAME = re.compile(r'RENAME "([^"]+)"')


class InstallRules:
    def __init__(self, builds: Iterable[Build]) -> None:
        # The originals, by where they are installed.
        self._files: dict[str, str] = {}
        self._folders: dict[str, list[str]] = {}
        homes = {build.folder.home: build.folder.source for build in builds}
        for home, source in homes.items():
            for name in source:
                if name.endswith(_SCRIPT) and name.startswith(home):
                    self._add(text_of(source[name]))

    def _add(self, script: str) -> None:
        prefix = _PREFIX.search(script)
        for destination, kind, options, files in _INSTALL.findall(script) if prefix else ():
            folder = joined(None, destination.replace("${CMAKE_INSTALL_PREFIX}", prefix[1] if prefix else ""))
            renamed = _RENAME.search(options)
            for original in re.findall(r'"([^"]+)"', files):
                # A folder that ends in `/` has no name here, so only its contents are installed.
                installed = joined(folder, renamed[1] if renamed else base_name(original))
                if kind == "DIRECTORY":
                    self._folders.setdefault(installed, []).append(joined(None, original))
                else:
                    self._files[installed] = original

    def originals(self, path: str) -> list[str]:
        """Several folders may be installed into one, and a script does not say which holds the file."""
        if path in self._files:
            return [self._files[path]]
        found, folder = [], path
        while self._folders and len(folder := parent(folder)) > 1:
            found += [original + path.removeprefix(folder) for original in self._folders.get(folder, ())]
        return found
