"""Edits as text: where lines go, and that nothing else moves."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.fixes.patch import EditedFile, as_patch
from buildimpact.fixes.text.declarations import read_declarations
from buildimpact.fixes.text.editing import (
    Editor,
    FileEdits,
    ForwardDeclaration,
    Neighbour,
    NewInclude,
    place_include,
)
from buildimpact.fixes.text.outline import read_outline
from tests.support.builds import run


def with_include(lines, spelling, pinned=0):
    neighbours = [Neighbour(n, line.split()[1], n <= pinned) for n, line in enumerate(lines, 1) if line]
    added = frozenset([place_include(spelling, neighbours)])
    return Editor("\n".join([*lines, ""]), len(lines), None).edited(FileEdits(added=added)).splitlines()


GROUPS = ['#include "z.h"', "", "#include <map>", "#include <vector>", "", '#include "a.h"', '#include "c.h"']


@pytest.mark.parametrize(("spelling", "at"), [("<set>", 3), ("<array>", 2), ('"b.h"', 6), ('"d.h"', 7)])
def test_include_goes_into_its_group_in_order(spelling, at):
    assert with_include(GROUPS, spelling, pinned=1) == [*GROUPS[:at], f"#include {spelling}", *GROUPS[at:]]


def test_one_include_out_of_order_does_not_spoil_the_order():
    lines = [f'#include "{name}.h"' for name in ("gtest/gtest", "db/log", "db/table", "util/coding")]

    assert with_include(lines, '"port/port.h"') == [*lines[:3], '#include "port/port.h"', lines[3]]


def test_new_group_does_not_split_the_includes_around_a_pinned_one():
    lines = ['#include "config.h"', '#include "a.h"', '#include "b.h"']

    assert with_include(lines, "<map>", pinned=1) == [*lines, "", "#include <map>"]


def test_declaration_goes_into_the_namespace_that_the_file_opens():
    editor = Editor('#include "a.h"\n\nnamespace gfx {\n\nclass Scene;\n}\n', 1, 3)
    edits = FileEdits(frozenset([1]), declared=frozenset([ForwardDeclaration(("gfx",), "struct", "Mesh")]))

    assert editor.edited(edits) == "namespace gfx {\n\nstruct Mesh;\n\nclass Scene;\n}\n"


@pytest.mark.parametrize("flags", [[], ["-DX"]])
def test_copy_that_is_compiled_keeps_every_line_number(tmp_path, flags):
    text = '#include "a.h"\n#ifdef X\n#include "a.h"\n#else\nint e = __LINE__;\n#endif\nint n = __LINE__;\n'
    edits = FileEdits(
        frozenset([1]), frozenset(NewInclude(3.5, f'"{each}"', False) for each in ("a.h", "./a.h"))
    )
    (tmp_path / "a.h").touch()
    (tmp_path / "a.c").write_text(Editor(text, 1, 5).edited_in_place(edits))

    output = run("gcc", "-E", "-P", *flags, tmp_path / "a.c").stdout

    assert output.split() == f"{'' if flags else 'int e = 5;'} int n = 7;".split()


LINES = st.lists(
    st.sampled_from([b"a\n", b"b\r\n", b"\n", b"\xe9\x0c\n", b"c\rd\n", b"-- x\n", b"end"]), min_size=1
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(before=LINES, after=LINES, name=st.sampled_from(["a.h", "a b.h", 'q"\\.h', "é\t.h"]))
def test_git_applies_every_patch(tmp_path_factory, before, after, name):
    folder, old, new = tmp_path_factory.mktemp("patch"), b"".join(before), b"x\n" + b"".join(after)
    (folder / name).write_bytes(old)

    subprocess.run(["git", "apply"], input=as_patch([EditedFile(name, old, new)]), cwd=folder, check=True)

    assert (folder / name).read_bytes() == new


def declarations(text):
    return read_declarations([token for line in read_outline(text).code for token in line.tokens])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("API Env* make(Env* base);", {"make"}),
        ("typedef void (*callback)(int code);", {"callback"}),
        ("typedef struct node { int id; } node_t, *node_p;", {"node", "node_t", "node_p"}),
        ("enum { RED, GREEN = RED }; enum class Mode { on };", {"RED", "GREEN", "Mode"}),
        ("template <class T = int> class EXPORT Box : Base<T> { void put(); };", {"Box"}),
        ('extern "C" { extern int a, b[3]; }\nclass Later;', {"a", "b"}),
        ("namespace a::b { using Id = long; namespace fs = std::filesystem; }", {"Id", "fs"}),
        ('// int no;\nconstexpr auto text = R"(int nor; })";', {"text"}),
    ],
)
def test_declared_names_are_found_and_have_no_effect(text, names):
    found = declarations(text)

    assert ({each.name for each in found.names}, found.effect) == (names, None)


@pytest.mark.parametrize(
    "text",
    [
        "int counter;",
        "inline const bool done = enrol();",
        "const int n = [] { return enrol(); }();",
        "template <> bool Registrar<Png>::done = enrol();",
        "struct Png { static inline bool done = enrol(); };",
        "template class Box<int>;",
        "void start() {}",
        '_Pragma("pack(1)") struct S {};',
    ],
)
def test_text_that_acts_by_being_read_has_an_effect(text):
    assert declarations(text).effect
