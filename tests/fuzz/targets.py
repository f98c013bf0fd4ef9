"""What is fuzzed. Given any bytes, a target returns or raises BuildImpactError."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.paging import Page
from buildimpact.inputs.changed_list import parse_changed
from buildimpact.inputs.compile_database import read_compilations
from buildimpact.inputs.dispatch import read_source
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.scan.lexing import lex
from buildimpact.model.codec.framing import pack, unpack
from buildimpact.model.codec.whole_snapshot import MAGIC, decode_snapshot, encode_snapshot
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import parse_config
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_uploads
from buildimpact.workflows.assessment import Assessment
from tests.fuzz import seeds
from tests.inputs.doxygen.samples import compound, source_of
from tests.support.snapshots import EVERY_FIELD

LIMITS = Limits(unpacked_bytes=1 << 22, members=1000, units=1000)


class Target(NamedTuple):
    run: Callable[[bytes], object]
    seeds: Sequence[str | bytes]


class Used(NamedTuple):
    snapshot: Snapshot
    report: dict


def _use(snapshot, changed=("x.h",), budget=None):
    """Whatever a reader accepts must also be fit to store and to report on."""
    encode_snapshot(snapshot)
    assessment = Assessment(head=snapshot, prices=price_units(snapshot), changed=changed, budget=budget)
    return Used(snapshot, msgspec.json.decode(msgspec.json.encode(assessment.report(Page()))))


def _upload(name, beside=None):
    """A target that reads its bytes as the file `name`, among the files `beside`."""

    def run(data):
        # Odd lengths leave the folders to be inferred.
        places = {} if len(data) % 2 else {"root": "/p", "build_dir": "/p/build"}
        source = source_of({**(beside or {}), name: data})
        return _use(read_source(source, ReadOptions(limits=LIMITS, **places)).snapshot)

    return run


def _archive(data):
    with open_uploads([("upload.tar", io.BytesIO(data))], LIMITS) as source:
        return [member.read() for member in source.values()]


def _unit_list(data):
    source = source_of({"units": data})
    return read_compilations(source["units"], source, ReadOptions(limits=LIMITS))


def _snapshot(data):
    # Packed here, since a changed byte would only fail the frame's checksum.
    return _use(decode_snapshot(MAGIC + pack(data, level=1), LIMITS, "snapshot"))


def _changed(data):
    return _use(EVERY_FIELD, parse_changed(data.decode(errors="replace")))


def _config(data):
    config = parse_config(data.decode(errors="replace"))
    return _use(apply_rules(EVERY_FIELD, config.paths), ["src/z.c"], config.budget)


_NINJA = {".ninja_deps": seeds.NINJA_DEPS}
_PLANNED = {**_NINJA, "build.ninja": seeds.MANIFEST}
_CMAKE = {
    "CMakeFiles/Makefile2": "all: CMakeFiles/t.dir/all\nCMakeFiles/t.dir/all:\n",
    "CMakeFiles/t.dir/flags.make": "C_FLAGS = -I/p\n",
    "CMakeFiles/t.dir/a.c.o.d": seeds.DEPFILES[0],
}

TARGETS = {
    "depfile": Target(_upload("build/a.d"), seeds.DEPFILES),
    "kbuild": Target(_upload(".a.o.cmd"), [seeds.KBUILD]),
    "cmake_makefile": Target(_upload("CMakeFiles/t.dir/build.make", _CMAKE), [seeds.CMAKE_MAKEFILE]),
    "automake": Target(
        _upload("Makefile", {".deps/a.Po": "a.o: ../a.c ../x.h\n"}), [seeds.AUTOMAKE_MAKEFILE]
    ),
    "ninja_deps": Target(_upload(".ninja_deps"), [seeds.NINJA_DEPS]),
    "deps_text": Target(_upload("deps.txt"), [seeds.DEPS_TEXT]),
    "ninja_log": Target(_upload(".ninja_log", _NINJA), [seeds.NINJA_LOG]),
    "manifest": Target(_upload("build.ninja", _NINJA), [seeds.MANIFEST]),
    "ctest": Target(_upload("CTestTestfile.cmake", _PLANNED), [seeds.CTEST]),
    "meson_tests": Target(
        _upload("meson-info/intro-tests.json", {**_PLANNED, "meson-info/intro-targets.json": "[]"}),
        [seeds.MESON_TESTS],
    ),
    "database": Target(
        _upload("compile_commands.json", {**_NINJA, "f.rsp": "-I.. @f.rsp"}), seeds.DATABASES[:1]
    ),
    "unit_list": Target(_unit_list, seeds.DATABASES),
    "scan_deps": Target(_upload("scan.json"), seeds.SCANS),
    "msvc": Target(_upload("a.cpp.json"), [seeds.MSVC]),
    "doxygen_map": Target(_upload("a_8c__incl.map"), seeds.MAPS),
    "doxygen_picture": Target(_upload("graph"), [seeds.DOT, seeds.SVG]),
    "doxygen_xml": Target(_upload("a_8c.xml", {"x_8h.xml": compound("inc/x.h")}), [seeds.XML]),
    "doxygen_page": Target(_upload("a_8c.html"), [seeds.PAGE]),
    "lexer": Target(lex, [seeds.C_SOURCE]),
    "changed": Target(_changed, seeds.CHANGED),
    "archive": Target(_archive, list(seeds.archives())),
    "snapshot": Target(_snapshot, [unpack(encode_snapshot(EVERY_FIELD)[len(MAGIC) :])]),
    "config": Target(_config, [seeds.CONFIG]),
}
