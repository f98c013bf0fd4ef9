"""Advice on precompiled headers, in a build system's own language."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from buildimpact.render.document import printable
from buildimpact.schemas.precompile import PrecompileReport, TargetAdvice

_BUILD_PREFIX = "<build>/"
_MESON_NAMES = {"C": ("c", "h"), "CXX": ("cpp", "hpp"), "OBJC": ("objc", "h"), "OBJCXX": ("objcpp", "hpp")}


def script(report: PrecompileReport, top: str) -> str:
    """`top` is the folder of the top build script, from the source root. Empty if nothing should change."""
    changing = {each.target for each in report.targets if each.current is None or each.add or each.drop}
    targets = [each for each in report.targets if each.target in changing]
    if not targets:
        return ""
    lines = (
        _cmake(targets, top)
        if report.build_system == "cmake"
        else _by_hand(targets, top, report.build_system == "meson")
    )
    return "".join(f"{line}\n" for line in lines)


def _cmake(targets: Sequence[TargetAdvice], top: str) -> Iterator[str]:
    yield "# Precompiled headers, from `buildimpact precompile`. They need CMake 3.18 or later."
    yield "# include() this file at the end of the top CMakeLists.txt."
    by_target: dict[str, list[TargetAdvice]] = defaultdict(list)
    for each in targets:
        by_target[each.target or ""].append(each)
    by_target.pop("", None)
    # A header must be declared before another target can reuse it.
    for name, languages in sorted(by_target.items(), key=lambda item: (bool(item[1][0].reuse_from), item[0])):
        target, first = _quoted(name), languages[0]
        if first.reuse_from and first.current is not None:
            if not first.headers:
                yield f'\nset_property(TARGET {target} PROPERTY PRECOMPILE_HEADERS_REUSE_FROM "")'
            continue
        # Another configuration may lack the target.
        yield (
            "\nif("
            + " AND ".join(f"TARGET {_quoted(each)}" for each in (name, first.reuse_from) if each)
            + ")"
        )
        if any(each.current is not None for each in languages):
            yield f'  set_property(TARGET {target} PROPERTY PRECOMPILE_HEADERS "")'
        if first.reuse_from:
            yield f"  target_precompile_headers({target} REUSE_FROM {_quoted(first.reuse_from)})"
        elif entries := [(each.language, header) for each in languages for header in each.headers]:
            yield f"  target_precompile_headers({target} PRIVATE"
            yield from (
                f'    "$<$<COMPILE_LANGUAGE:{language}>:{_entry(header, top)}>"'
                for language, header in entries
            )
            yield "  )"
        for skipped in (source for each in languages for source in each.skipped_sources):
            yield f"  # {printable(skipped.reason)}"
            yield f'  set_source_files_properties("{_cmake_path(skipped.path, top)}"'
            yield f"    TARGET_DIRECTORY {target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)"
        yield "endif()"


def _entry(header: str, top: str) -> str:
    """Within a generator expression, which `>` would end, and `;` would split."""
    text = _escaped(header) if _is_system(header) else _cmake_path(header, top)
    return text.replace(">", "$<ANGLE-R>").replace(";", "$<SEMICOLON>")


def _is_system(header: str) -> bool:
    return header.startswith(("<", '"')) and not header.startswith(_BUILD_PREFIX)


def _cmake_path(path: str, top: str) -> str:
    if path.startswith(_BUILD_PREFIX):
        return "${PROJECT_BINARY_DIR}/" + _escaped(path.removeprefix(_BUILD_PREFIX))
    return _escaped(path) if posixpath.isabs(path) else "${PROJECT_SOURCE_DIR}/" + _escaped(_from(top, path))


def _from(folder: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _escaped(text: str) -> str:
    return re.sub(r'[\\"$]', r"\\\g<0>", printable(text))


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.+-]+", name) else f'"{_escaped(name)}"'


def _by_hand(targets: Sequence[TargetAdvice], top: str, meson: bool) -> Iterator[str]:
    """The text of each header, under a comment that says how to use it."""
    for number, each in enumerate(targets, 1):
        keyword, ending = _MESON_NAMES[each.language]
        name = re.sub(r"[^\w.+-]", "_", each.target or f"group{number}")
        file = f"pch/{name}_pch.{ending}"
        if number > 1:
            yield ""
        if not each.headers:
            yield f"// Remove the {each.language} precompiled header of {name}."
            continue
        if meson:
            yield f"// Save as {file} beside the top meson.build, and add this to the target {name}:"
            yield f"//   {keyword}_pch: meson.project_source_root() / '{file}'"
        else:
            yield f"// Save as {file}, compile it with the units' own flags to {file}.gch,"
            yield f"// and add `-include {file}` to those flags."
        for skipped in each.skipped_sources:
            yield f"// Build {printable(skipped.path)} without it. {printable(skipped.reason)}"
        for header in each.headers:
            yield printable(
                f"#include {header}" if _is_system(header) else f'#include "../{_from(top, header)}"'
            )
