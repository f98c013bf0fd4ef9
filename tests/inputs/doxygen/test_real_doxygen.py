"""The installed Doxygen under many settings, judged by what the compiler reads."""

import re
import subprocess
from collections import Counter
from functools import cache

import pytest

from buildimpact.inputs import doxygen
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.source import walk_folder
from tests.inputs.doxygen.samples import codes
from tests.support.graphs import header_counts
from tests.support.tools import require, write_files

# The page of the first is hashed; of the second, only its graphs.
LONG, NEARLY_LONG = "long_name" * 13 + ".h", "n" * 121 + ".h"
INCLUDES = {
    "src/main.cpp": ["core/config.h", "net/config.h", "my größe.h", LONG],
    "src/core/util.cpp": ["core/config.h", "Ring_A.h"],
    "src/net/util.cpp": ["net/config.h", "../tables.cpp"],
    "src/tables.cpp": [NEARLY_LONG],
    "include/core/config.h": ["X86.h"],
    "include/net/config.h": ["Ring_A.h"],
    "include/Ring_A.h": ["ring-b.hpp"],
    "include/ring-b.hpp": ["Ring_A.h", "X86.h"],
    "include/my größe.h": ["X86.h"],
    f"include/{LONG}": [NEARLY_LONG],
    f"include/{NEARLY_LONG}": ["X86.h"],
    "include/X86.h": [],
}
UNITS = ["src/core/util.cpp", "src/main.cpp", "src/net/util.cpp"]
DOXYFILE = """INPUT = include src
RECURSIVE = YES
INCLUDE_PATH = include
EXTRACT_ALL = YES
HAVE_DOT = YES
DOT_IMAGE_FORMAT = svg
GENERATE_LATEX = NO
SEARCHENGINE = NO
GENERATE_LEGEND = NO
CREATE_SUBDIRS_LEVEL = 0
"""


def write_project(folder, includes):
    # gcc takes two headers of equal text for one.
    files = {
        path: f"#pragma once // {path}\n" + "".join(f'#include "{name}"\n' for name in names)
        for path, names in includes.items()
    }
    if "include/X86.h" in files:
        files["include/X86.h"] += "#include <stddef.h>\nstruct Base {};\nstruct Derived : Base {};\n"
    return write_files(folder, files)


def document(project, output, settings=""):
    doxyfile = f"{DOXYFILE}OUTPUT_DIRECTORY = {output}\n" + settings.replace(" ", "\n")
    require("dot")
    subprocess.run(
        [require("doxygen"), "-"], input=doxyfile.encode(), cwd=project, check=True, capture_output=True
    )
    return dict(walk_folder(output))


def read(source, pattern=""):
    chosen = {name: member for name, member in source.items() if re.search(pattern, name)}
    assert doxygen.recognises(chosen, by_content=False) or doxygen.recognises(chosen, by_content=True)
    return doxygen.read(chosen, ReadOptions()).snapshot


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project"), INCLUDES)


@pytest.fixture(scope="module")
def output(project, tmp_path_factory):
    return cache(lambda settings: document(project, tmp_path_factory.mktemp("output"), settings))


@pytest.fixture(scope="module")
def compiled(project):
    counts = Counter()
    for unit in UNITS:
        command = [require("g++"), "-MM", "-Iinclude", unit]
        rule = subprocess.run(command, cwd=project, check=True, capture_output=True, text=True).stdout
        paths = [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |[^\s\\])+", rule)[2:]]
        counts.update({str((project / path).resolve().relative_to(project)) for path in paths})
    return counts


PLAIN = "GENERATE_XML=YES DOT_CLEANUP=NO"
SETTINGS = [
    PLAIN,
    "GENERATE_XML=YES CASE_SENSE_NAMES=NO CREATE_SUBDIRS=YES HTML_FILE_EXTENSION=.php INTERACTIVE_SVG=YES",
    "GENERATE_XML=YES SHORT_NAMES=YES OUTPUT_LANGUAGE=French",
    "GENERATE_XML=YES ALLOW_UNICODE_NAMES=YES STRIP_FROM_PATH=/nowhere OUTPUT_LANGUAGE=German",
]
FORMS = {
    "everything": "",
    "xml": "^xml/",
    "site": "^html/",
    "pages": r"\.(html|php)$",
    "pages without their list": r"(?<!files)\.(html|php)$",
    "maps": r"\.map$",
    "svg": r"\.svg$",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("settings", SETTINGS)
def test_every_form_gives_the_compilers_counts(output, compiled, settings, form):
    snapshot = read(output(settings), FORMS[form])

    assert header_counts(snapshot) == compiled
    assert ([unit.source for unit in snapshot.units], snapshot.warnings) == (UNITS, ())


@pytest.mark.parametrize("form", ["^xml/", r"\.html$", r"\.svg$", r"\.dot$"])
def test_forms_with_edges_give_the_direct_includes(output, form):
    snapshot = read(output(PLAIN), form)

    assert snapshot.include_kind == "direct"
    assert {path: len(targets) for path, targets in snapshot.includes.items()} == {
        path: len(targets) for path, targets in INCLUDES.items()
    }


@pytest.mark.parametrize("ending", [".map", ".svg", ".dot"])
def test_graphs_whose_names_are_lost_give_the_compilers_counts(output, compiled, ending):
    members = [member for name, member in output(PLAIN).items() if name.endswith(ending)]

    snapshot = read({f"{number}.txt": member for number, member in enumerate(members)})

    assert (header_counts(snapshot), snapshot.warnings) == (compiled, ())


@pytest.mark.parametrize("form", [r"\.map$", r"\.svg$"])
def test_truncated_graphs_are_repaired_and_warned_of(output, compiled, form):
    snapshot = read(output("DOT_GRAPH_MAX_NODES=5"), form)

    assert (header_counts(snapshot), codes(snapshot)) == (compiled, ["maps_truncated"])


def test_without_full_paths_pages_have_breadcrumbs_and_maps_keep_namesakes_apart(output, compiled):
    source = output("FULL_PATH_NAMES=NO")
    from_maps = read(source, r"\.map$")

    assert header_counts(read(source, r"\.html$")) == compiled
    assert {"core/config.h": 2, "net/config.h": 2, "X86.h": 3}.items() <= header_counts(from_maps).items()
    assert from_maps.partial_paths == from_maps.includes.keys()


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ("DOT_IMAGE_FORMAT=png", r"\.html$"),
        ("DOT_IMAGE_FORMAT=png SHORT_NAMES=YES", r"\.html$"),
        ("", r"\.(html|svg)$"),
    ],
)
def test_pages_without_include_lists_fall_back_on_their_graphs(output, compiled, settings, form):
    snapshot = read(output(f"SHOW_INCLUDE_FILES=NO {settings}"), form)

    assert (header_counts(snapshot), snapshot.warnings) == (compiled, ())


def test_undocumented_files_are_whole_in_xml(output, compiled):
    source = output("EXTRACT_ALL=NO GENERATE_XML=YES SOURCE_BROWSER=YES")

    assert header_counts(read(source)) == compiled


def test_a_documented_source_reaches_undocumented_headers_through_its_graph(tmp_path):
    project = write_project(tmp_path / "p", {"include/a.h": ["b.h"], "include/b.h": []})
    write_files(project, {"src/main.c": '/** @file */\n#include "a.h"\n'})

    snapshot = read(document(project, tmp_path / "out", "EXTRACT_ALL=NO"))

    assert header_counts(snapshot) == {"include/a.h": 1, "include/b.h": 1}
    assert (codes(snapshot), snapshot.complete) == (["doxygen_undocumented"], True)


@pytest.mark.parametrize("settings", ["GENERATE_XML=YES", "SHOW_INCLUDE_FILES=NO", ""])
def test_what_an_earlier_run_left_is_ignored(tmp_path, settings):
    before = {"src/main.c": ["a.h"], "src/gone.c": ["a.h"], "include/a.h": ["b.h"], "include/b.h": []}
    document(write_project(tmp_path / "p", before), tmp_path / "out", settings)
    write_files(tmp_path / "p", {"src/gone.c": None, "include/a.h": "\n"})

    snapshot = read(document(tmp_path / "p", tmp_path / "out", settings))

    assert (header_counts(snapshot), snapshot.warnings) == ({"include/a.h": 1}, ())


@pytest.mark.parametrize("form", ["^xml/", r"\.html$", r"\.map$", r"\.svg$"])
def test_files_of_a_tag_file_are_not_the_projects(tmp_path, form):
    library = write_project(tmp_path / "lib", {"include/theirs.h": [], "src/lib.c": []})
    document(library, tmp_path / "libout", "HAVE_DOT=NO GENERATE_TAGFILE=../lib.tag")
    project = write_project(tmp_path / "p", {"src/main.c": ["theirs.h", "ours.h"], "include/ours.h": []})

    source = document(project, tmp_path / "out", "GENERATE_XML=YES TAGFILES=../lib.tag=../../libout/html")

    assert header_counts(read(source, form)) == {"include/ours.h": 1}


def test_docbook_output_is_not_taken_for_xml(output, compiled):
    snapshot = read(output("GENERATE_XML=YES GENERATE_DOCBOOK=YES HAVE_DOT=NO"))

    assert (header_counts(snapshot), snapshot.warnings) == (compiled, ())


def test_a_run_without_preprocessing_warns(output):
    assert codes(read(output("ENABLE_PREPROCESSING=NO GENERATE_XML=YES HAVE_DOT=NO"))) == [
        "doxygen_no_includes"
    ]
