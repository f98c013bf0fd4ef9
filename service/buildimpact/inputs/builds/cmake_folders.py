"""The folders that CMake keeps its targets' objects in.

One is `sub/CMakeFiles/NAME.dir`, or `sub/.o/HASH` with CMAKE_INTERMEDIATE_DIR_STRATEGY=SHORT.
"""

import re

TARGET_FOLDER = r"(?:CMakeFiles/[^/\n]+\.dir|\.o/[0-9a-f]{8})"
_IN_TARGET = re.compile(rf"(?:(.*)/)?{TARGET_FOLDER}(?=/|$)")


def target_folder(path: str) -> str | None:
    """The folder of the target that `path` lies in."""
    return match[0] if (match := _IN_TARGET.match(path)) else None


def in_target_folder(path: str | None) -> bool:
    """Whether `path` lies with the objects of one of CMake's targets, or of Meson's in `NAME.p`."""
    return bool(path and (".p/" in path or target_folder(path)))


def compiler_folder(path: str) -> str | None:
    """Where Make runs the compilers of the target that `path` lies in: `sub`, or "" for the top."""
    return match[1] or "" if (match := _IN_TARGET.match(path)) else None
