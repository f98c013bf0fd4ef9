"""Paths as text, with `/`. They may come from any system, and need name no file on this disk."""

import posixpath
import re
from collections.abc import Callable, Iterable

SOURCE_EXTENSIONS = frozenset(
    {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".m", ".mm", ".s", ".sx", ".asm"}
    | {".ccm", ".cxxm", ".hip", ".ino"}
)
_C_FAMILY = SOURCE_EXTENSIONS | {
    *(".h", ".hh", ".hp", ".hpp", ".hxx", ".h++", ".cuh", ".pch"),
    *(".inl", ".inc", ".ipp", ".tpp", ".tcc", ".txx", ".icc", ".ii", ".def"),
}
_BUILD_SCRIPT = re.compile(
    r"(?:^|/)(?:CMakeLists\.txt|CMake\w*Presets\.json|(?:GNU)?[Mm]akefile|Kbuild|Kconfig|SCons(?:truct|cript)"
    r"|meson\.build|meson(?:\.options|_options\.txt)|configure(?:\.ac)?|BUILD(?:\.bazel)?|Android\.bp"
    r"|MODULE\.bazel|WORKSPACE(?:\.bazel)?|\.bazelrc)$"
    r"|\.(?:cmake|mk|am|in|gni?|bzl|sln|vcxproj|props|targets|pr[io])$"
)


def clean(path: str) -> str:
    """Spell a path with `/`, and without `./`, `..` or doubled separators."""
    return posixpath.normpath(path.replace("\\", "/"))


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def is_system(path: str) -> bool:
    """Whether a snapshot's path lies outside the source root."""
    return path.startswith(("/", "../")) or path[1:3] == ":/"


def is_source(path: str) -> bool:
    """Whether a compiler would take this file as a unit, going by its extension."""
    return path[path.rfind(".") :].lower() in SOURCE_EXTENSIONS


def is_c_family(path: str) -> bool:
    """Whether a name ends as a source's or a header's usually does."""
    return path[path.rfind(".") :].lower() in _C_FAMILY


def is_build_script(path: str) -> bool:
    """Whether a file, going by its name, describes the build or is a template that the build fills in."""
    return _BUILD_SCRIPT.search(path) is not None


def is_own_header(source: str, header: str) -> bool:
    """Whether `header` declares what `source` defines, going by their names: mesh.cpp and mesh.h."""
    stems = {base_name(path).rpartition(".")[0].lower() for path in (source, header)}
    return len(stems) == 1 and is_source(source) and not is_system(header) and not is_source(header)


def base_name(path: str) -> str:
    return path[path.rfind("/") + 1 :]


def suffixes(path: str) -> list[str]:
    """`a/b/c.h`, `b/c.h`, `c.h`: longest first."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def joined(folder: str | None, path: str) -> str:
    """`path` as seen from `folder`, cleaned."""
    if "\\" in path:
        path = path.replace("\\", "/")
    if folder and not is_absolute(path):
        path = f"{folder}/{path}" if folder != "/" else "/" + path
    if "/." in path or "//" in path or path.startswith(".") or path.endswith("/"):
        return clean(path)
    return path


def parent(path: str) -> str:
    return path[: max(path.rfind("/"), path.startswith("/"))]


def is_windows(path: str | None) -> bool:
    return path is not None and path[1:2] == ":"


def below(folder: str | None, path: str) -> str | None:
    """`path` relative to `folder`, or None if it lies elsewhere. Windows paths match in any letter case."""
    if not folder:
        return None
    prefix = folder if folder.endswith("/") else folder + "/"
    if path.startswith(prefix) or (is_windows(folder) and path[: len(prefix)].lower() == prefix.lower()):
        return path[len(prefix) :]
    return None


def contains(folder: str, path: str) -> bool:
    return below(folder, path + "/") is not None


def common_folder(folders: Iterable[str]) -> str:
    """The deepest folder that holds all of `folders`; "" if there is none."""
    remaining = iter(folders)
    common = next(remaining, "")
    for folder in remaining:
        while common and not contains(common, folder):
            common = parent(common) if common != "/" else ""
    return common


def glob_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Match as .gitignore does: `*` stays in one folder, `**` crosses folders, a folder covers all
    below it, and a glob with no inner `/` matches at any depth."""
    patterns = [_glob_pattern(glob) for glob in globs]
    if not patterns:
        return lambda _path: False
    match = re.compile(f"(?:{'|'.join(patterns)})(?:/|$)", re.DOTALL).match
    return lambda path: match(path) is not None


def _glob_pattern(glob: str) -> str:
    """Every wildcard but the last takes the least that it can and keeps it, so matching cannot blow up."""
    glob = glob.strip().replace("\\", "/").rstrip("/")
    glob = ("" if "/" in glob else "**/") + clean(glob).lstrip("/")
    first, *rest = re.split(r"((?<![^/])\*\*/|\*\*+)", glob)
    runs = list(zip(["", *rest[::2]], [first, *rest[1::2]], strict=True))
    patterns = []
    for number, (crossing, run) in enumerate(runs, 1):
        last = number == len(runs)
        fixed = ["[^/]".join(map(re.escape, piece.split("?"))) for piece in run.split("*")]
        pattern = {"": "", "**/": "(?:[^/]*+/)*?"}.get(crossing, ".*?") + fixed[0]
        for place, piece in enumerate(fixed[1:], 2):
            pattern += f"[^/]*{piece}" if last and place == len(fixed) else f"(?>[^/]*?{piece})"
        patterns.append(pattern if last else f"(?>{pattern})")
    return "".join(patterns)
