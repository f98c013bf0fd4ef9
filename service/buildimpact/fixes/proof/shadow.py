"""A stand-in for the checkout and the build folders, in which files can be edited.

Each real path has a twin below one scratch folder. The files that units read are copies there, the folders
on the way to them are real folders, and everything else is a link to the original. Compilers therefore find
the same files by the same relative paths, and nothing that is written here can reach the original.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildimpact.fixes.project.files import File
from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.text.editing import FileEdits

# As in CMake's unity sources and precompiled headers.
_ABSOLUTE_INCLUDE = re.compile(r'(?m)^([ \t]*#[ \t]*include[ \t]*["<])(/[^">\n]+)')
_PRECOMPILED_ENDINGS = (".gch", ".pch")


class Shadow:
    """`folders` are those that compilers go through, spelt in any way."""

    def __init__(
        self, top: str, ownership: Ownership, files: Mapping[str, File], folders: Iterable[str]
    ) -> None:
        self._top, self._ownership, self._files = os.path.realpath(top), ownership, files
        self._shown: Mapping[str, FileEdits] = {}
        steps = {str(each) for folder in {*folders, *map(os.path.dirname, files)} for each in _way_to(folder)}
        held = {real for real in map(os.path.realpath, steps) if self._holds(real) and os.path.isdir(real)}
        self._folders = {str(each) for folder in held for each in _way_to(folder)}
        for folder in sorted(self._folders):
            self._fill(folder)
        for path, file in files.items():
            self._write(path, file.text)

    def _holds(self, real: str) -> bool:
        return self._ownership.holds(real + "/.")

    def _fill(self, folder: str) -> None:
        os.makedirs(self._top + folder, exist_ok=True)
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            path = os.path.join(folder, name)
            if path in self._folders or path in self._files or name.endswith(_PRECOMPILED_ENDINGS):
                continue
            os.symlink(self.twin(path) if os.path.islink(path) else path, self._top + path)

    def twin(self, path: str) -> str:
        """Where a compiler finds the file or folder. One outside the project stands for itself."""
        real = os.path.realpath(path)
        folder, name = os.path.split(path)
        if real in self._files and self._holds(os.path.realpath(folder)) and not os.path.islink(path):
            return self._top + os.path.join(os.path.realpath(folder), name)
        return self._top + real if self._holds(real) else path

    def original(self, real: str) -> str | None:
        """The file whose copy this is. None if the path lies outside the shadow."""
        return real.removeprefix(self._top) if real.startswith(self._top + "/") else None

    def plain(self, message: str) -> str:
        """A compiler's message, as if the compiler had run in the checkout."""
        return message.replace(self._top, "")

    def show(self, edits: Mapping[str, FileEdits]) -> None:
        """Make the copies hold these edits, and no others."""
        for path in edits.keys() | self._shown.keys():
            if edits.get(path) != self._shown.get(path):
                file = self._files[path]
                self._write(path, file.editor.edited_in_place(edits[path]) if path in edits else file.text)
        self._shown = edits

    def _write(self, path: str, text: str) -> None:
        text = _ABSOLUTE_INCLUDE.sub(lambda match: match[1] + self.twin(match[2]), text)
        copy = Path(self._top + path)
        copy.write_bytes(text.encode("latin-1"))
        # To gcc's `#pragma once`, two files with the same text and time are one file.
        moment = self._files[path].modified_ns
        os.utime(copy, ns=(moment, moment))


def _way_to(folder: str) -> list[Path]:
    return [Path(folder), *Path(folder).parents]
