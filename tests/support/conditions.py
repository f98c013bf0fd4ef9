"""Random projects full of #if, and what gcc makes of them."""

import json
import re
import subprocess
from typing import NamedTuple

from hypothesis import strategies as st

from tests.support.tools import require, write_files

HEADERS = ("a.h", "b.h", "c.h", "d.h")
SOURCES = ("one.c", "two.c", "three.c")
_MACROS = st.sampled_from(("WITH_GPU", "LEVEL", "USE_LOG"))
_CONDITIONS = st.one_of(
    st.builds("#ifdef {}".format, _MACROS),
    st.builds("#ifndef {}".format, _MACROS),
    st.builds("#if {} > {}".format, _MACROS, st.integers(0, 2)),
    st.builds("#if defined({}) && !({} == 1)".format, _MACROS, _MACROS),
    st.sampled_from(("#ifdef _WIN32", "#if defined __linux__ || defined(__APPLE__)", "#ifdef __cplusplus")),
    st.builds("#ifdef {}".format, st.sampled_from(("A_H", "D_H"))),
)


class Project(NamedTuple):
    files: dict
    # By source.
    flags: dict


def _blocks(headers):
    line = st.one_of(
        st.builds("#define {} {}".format, _MACROS, st.integers(0, 2)),
        st.builds("#undef {}".format, _MACROS),
        *[st.builds('#include "{}"\nFOLLOWED(__FILE__, __LINE__)'.format, st.sampled_from(headers))] * 3
        if headers
        else (),
    )

    def choices(block):
        return st.builds("{}\n{}\n#else\n{}\n#endif".format, _CONDITIONS, block, block)

    plain = st.lists(line, max_size=2).map("\n".join)
    return st.lists(line | choices(plain | choices(plain)), min_size=1, max_size=4).map("\n".join)


@st.composite
def projects(draw):
    files = {source: draw(_blocks(HEADERS)) + "\n" for source in SOURCES}
    for number, header in enumerate(HEADERS):
        guard = header.upper().replace(".", "_")
        frame = draw(
            st.sampled_from(
                ("{}\n", "#pragma once\n{}\n", f"#ifndef {guard}\n#define {guard}\n{{}}\n#endif\n")
            )
        )
        # gcc takes two files with the same text and time for one, under #pragma once.
        files[header] = frame.format(draw(_blocks(HEADERS[number + 1 :]))) + f"// {header}\n"
    definitions = st.lists(st.builds("-D{}={}".format, _MACROS, st.integers(0, 2)), max_size=2)
    return Project(files, {source: draw(definitions) for source in SOURCES})


def write_project(folder, project):
    """Write the files, and `build/compile_commands.json`. Return the build folder."""
    commands = [
        {
            "directory": str(folder / "build"),
            "file": str(folder / source),
            "arguments": ["gcc", *flags, "-c", str(folder / source), "-o", f"{source}.o"],
        }
        for source, flags in project.flags.items()
    ]
    write_files(folder, {**project.files, "build/compile_commands.json": json.dumps(commands)})
    return folder / "build"


def gcc_follows(folder, source, flags):
    """The include lines that gcc follows, as (includer, line). It writes its record into the build folder."""
    record = ["-MMD", "-MF", f"{source}.d", "-MT", f"{source}.o"]
    command = [require("gcc"), "-w", "-E", "-P", *record, *flags, str(folder / source)]
    text = subprocess.run(command, cwd=folder / "build", capture_output=True, text=True, check=True).stdout
    (folder / "build" / f"{source}.o").touch()
    return {(name, int(line) - 1) for name, line in re.findall(r'FOLLOWED\(".*/(.+)", (\d+)\)', text)}


def lines_followed(snapshot, position):
    """The include lines that the snapshot says a unit follows, as (includer, line)."""
    return {
        (includer, line)
        for includer, targets in snapshot.includes.items()
        for target in targets
        if position in snapshot.followers(includer, target)
        for line in snapshot.lines_of(includer, target)
        if position not in snapshot.skipped.get((includer, target, line), ())
    }
