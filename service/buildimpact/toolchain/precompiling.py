"""Build a precompiled header with gcc or clang, and compile units with it. All output goes to one folder."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.running import Finished, Runner

_HEADER_LANGUAGES = {"C": "c", "CXX": "c++", "OBJC": "objective-c", "OBJCXX": "objective-c++"}
_PRECOMPILED_ENDINGS = (".gch", ".pch")


@dataclass(frozen=True)
class PrecompiledHeader:
    runner: Runner
    # It need not exist yet.
    path: Path

    def build(self, includes: Sequence[str], language: str, like: CompileCommand) -> Finished:
        """`includes` are written as an #include takes them. `like` is one of the units that will use it."""
        # As CMake does, so that the headers' warnings stay as quiet as they are in a unit.
        self.path.write_text(
            "#pragma GCC system_header\n" + "".join(f"#include {each}\n" for each in includes)
        )
        empty = self.path.with_suffix(".empty")
        empty.write_text("")
        flags = ["-x", f"{_HEADER_LANGUAGES[language]}-header", "-include", str(self.path)]
        if "clang" in os.path.realpath(shutil.which(like.compiler) or like.compiler):
            flags.append("-fpch-instantiate-templates")
        command = replace(without_precompiled(like), source=str(empty))
        return self.runner.compile(command, *flags, "-c", "-o", f"{self.path}.gch")

    def compile(self, command: CompileCommand, output: Path) -> Finished:
        """Both compilers take the .gch beside a file that -include names."""
        flags = ("-Winvalid-pch", "-Werror=invalid-pch", "-include", str(self.path), "-c", "-o", str(output))
        return self.runner.compile(without_precompiled(command), *flags)


def without_precompiled(command: CompileCommand) -> CompileCommand:
    """The command without the precompiled header that it uses now."""
    words = [each for each in command.flags if each != "-Winvalid-pch"]
    kept: list[str] = []
    place = 0
    while place < len(words):
        # CMake passes these to clang as `-Xclang -include -Xclang FILE`.
        step = 2 if words[place] == "-Xclang" else 1
        flag, *rest = words[place + step - 1 : place + 2 * step : step] or [""]
        if rest and (flag == "-include-pch" or (flag == "-include" and _is_precompiled(rest[0], command))):
            place += 2 * step
        else:
            kept += words[place : place + step]
            place += step
    return replace(command, flags=tuple(kept))


def _is_precompiled(name: str, command: CompileCommand) -> bool:
    """Meson keeps the compiled form in the folder of the target's objects, which is searched first."""
    places = (
        os.path.join(command.directory, name),
        os.path.join(os.path.dirname(command.output or ""), name),
    )
    return "cmake_pch" in name or any(
        os.path.exists(each + ending) for each in places for ending in _PRECOMPILED_ENDINGS
    )
