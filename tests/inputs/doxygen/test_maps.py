import subprocess
import sys

import pytest

from buildimpact.errors import InputError
from buildimpact.inputs import doxygen
from buildimpact.inputs.options import ReadOptions
from tests.inputs.doxygen.samples import codes, image_map, read, source_of
from tests.support.graphs import header_counts

MAIN = image_map("src/main.c", "a.h", "b.h", nameless=1)
OLD_AREAS = (
    '<area shape="rect" href="$a_8h.html" coords="5,80,9,99">\n<area href="$b_8h.html" coords="5,9,9,9">\n'
)
LINKER_MAP = "Memory Configuration\n\n.text 0x0000 0x40 main.o\n"
SOURCE_MAP = '{"version":3,"sources":["a.js"],"mappings":"AAAA"}'


def with_edges(root, first, second, *, backwards=False, last_node=3):
    """A map of 1.9.7 or later: root, `first` and `second` in a chain."""
    top, bottom = (44, 79) if backwards else (31, 65)
    return f"""<map id="{root}" name="{root}">
<area shape="rect" id="Node000001" title=" " alt="" coords="5,5,90,31"/>
<area shape="poly" id="edge1_Node000001_Node000002" title=" " alt="" coords="50,{top},50,{bottom},45,{top}"/>
<area shape="rect" id="Node000002" {first} title=" " alt="" coords="5,79,90,105"/>
<area shape="rect" id="Node00000{last_node}" {second} title=" " alt="" coords="5,153,90,179"/>
<area shape="poly" id="edge2_Node000002_Node00000{last_node}" coords="50,{top + 74},50,{bottom + 74}"/>
</map>"""


A, B = 'href="$a_8h.html"', 'href="$b_8h.html"'


@pytest.mark.parametrize(
    "text",
    [
        "base referer\nrect $a_8h.html 5,6 94,32\nrect $b_8h-source.html 5,56 83,83\n",
        OLD_AREAS,
        f'<map id="G" name="G">\n{OLD_AREAS}</map>',
        MAIN,
        with_edges("src/main.c", A, B),
        "\ufeff" + MAIN.replace("\n", "\r\n"),
        MAIN.replace("<map id", "<MAP ID")
        .replace("</map", "</MAP")
        .replace("area", "AREA")
        .replace("href", "HREF"),
        MAIN.replace("href", "HREF"),
        MAIN.replace('title=" "', 'title="a&nbsp;& b"'),
        f"Copied from the docs:\n\n{MAIN}\n\n",
        f"This <map> has four <area> tags:\n{MAIN}That was the <map>.",
        f"```\n{OLD_AREAS}```\n",
        MAIN.replace("$", "$d1/d0a/").replace(".html", ".xhtml"),
    ],
)
def test_every_syntax_gives_the_same_counts(text):
    assert header_counts(read({"main_8c__incl.map": text})) == {"a.h": 1, "b.h": 1}


def test_edges_are_direct_includes():
    snapshot = read({"main_8c__incl.map": with_edges("src/main.c", A, B)})

    assert (snapshot.include_kind, snapshot.includes) == (
        "direct",
        {"src/main.c": ("a.h",), "a.h": ("b.h",), "b.h": ()},
    )


def test_what_lies_behind_a_nameless_node_is_reached_but_not_direct():
    snapshot = read({"main_8c__incl.map": with_edges("src/main.c", "", B)})

    assert (snapshot.include_kind, header_counts(snapshot)) == ("implied", {"b.h": 1})


def test_maps_without_edges_keep_the_fewest_that_explain_them():
    snapshot = read({"main_8c__incl.map": MAIN, "a_8h__incl.map": image_map("inc/a.h", "b.h")})

    assert snapshot.include_kind == "implied"
    assert snapshot.includes == {"src/main.c": ("inc/a.h",), "inc/a.h": ("b.h",), "b.h": ()}
    assert snapshot.partial_paths == {"b.h"}


@pytest.mark.parametrize(("backwards", "includer"), [(False, "x.h"), (True, "b.h")])
def test_arrowheads_give_the_direction_of_a_map_without_a_name(backwards, includer):
    snapshot = read({"saved": with_edges("x.h", A, B, backwards=backwards)})

    assert snapshot.includes[includer] == ("a.h",)


def test_other_maps_give_the_direction_of_a_map_of_headers_alone():
    maps = [image_map("m.c", "a.h"), image_map("a.h", "b.h", nameless=1), image_map("b.h", "a.h", "c.h")]

    assert read(dict(zip("123", maps, strict=True))).includes["c.h"] == ("b.h",)


def test_a_map_that_lacks_a_known_includer_of_its_root_shows_includes():
    maps = [image_map("m.c", "a.h", "b.h", "c.h"), image_map("a.h", "b.h")]

    snapshot = read(dict(zip("12", maps, strict=True)))

    assert (snapshot.includes["a.h"], snapshot.complete) == (("b.h",), True)


def test_an_undecidable_map_still_gives_its_roots_path():
    assert "inc/a.h" in header_counts(read({"1": image_map("m.c", "a.h"), "2": image_map("inc/a.h", "c.h")}))


def test_an_undecidable_map_is_named_and_left_out():
    snapshot = read({"1": MAIN, "2": image_map("a.h", "c.h", "d.h", "e.h")})

    assert (header_counts(snapshot), snapshot.complete) == ({"a.h": 1, "b.h": 1}, False)
    assert codes(snapshot) == ["maps_direction_unknown"]


def test_a_file_name_above_a_pasted_map_is_used():
    snapshot = read({"1": MAIN, "2": "html/a_8h__incl.map\n\n" + image_map("a.h", "c.h")})

    assert header_counts(snapshot)["c.h"] == 1


def test_short_names_above_pasted_maps_are_used():
    main, header = image_map("src/main.c", "$a00005.html"), image_map("inc/a.h", "$a00002.html")

    assert header_counts(read({"all": f"a00003.map\n{main}a00007.map\n{header}"})) == {"inc/a.h": 1}


NAMED = {
    "Main_8c__incl.map": image_map("src/Main.c", "net/Conf.h"),
    "net_2Conf_8h__incl.map": image_map("inc/net/Conf.h", "B.h"),
    "B_8h__dep__incl.map": image_map("inc/B.h", "net/Conf.h", "Main.c"),
}


@pytest.mark.parametrize("rename", [str.lower, "001_{}".format, "Copy of {}".format])
def test_maps_whose_names_were_altered_are_placed_by_their_ids(rename):
    snapshot = read({rename(name): text for name, text in NAMED.items()})

    assert (header_counts(snapshot), len(snapshot.units)) == ({"inc/net/Conf.h": 1, "inc/B.h": 1}, 1)


def test_a_map_saved_as_another_files_is_read_by_its_content():
    assert header_counts(read({"a_8h__dep__incl.map": MAIN})) == {"a.h": 1, "b.h": 1}


def test_maps_without_names_count_in_a_folder_of_their_own():
    snapshot = read({"old/main_8c__incl.map": MAIN, "new/1.txt": image_map("src/other.c", "a.h")})

    assert header_counts(snapshot) == {"a.h": 2, "b.h": 1}


def test_a_key_that_starts_in_the_middle_of_a_folders_name_finds_its_map():
    maps = {
        "1": image_map("m.c", "f/x.h"),
        "2": image_map("inc/netif/x.h", "b.h", nameless=1),
        "3": image_map("inc/net/x.h", "c.h", nameless=1),
    }

    assert header_counts(read(maps)) == {"inc/netif/x.h": 1, "b.h": 1}


def test_namesakes_that_only_their_numbers_tell_apart_make_the_snapshot_incomplete():
    snapshot = read(
        {
            "a00003.map": image_map("main.c", "$a00005.html", "$a00008.html"),
            "a00007.map": image_map("config.h", "$a00002.html"),
            "a00010.map": image_map("config.h", "$a00002.html"),
        }
    )

    assert (codes(snapshot), snapshot.complete) == (["maps_unnamed_files"], False)


@pytest.mark.parametrize("name", ["main_8c__incl.dot", "saved"])
@pytest.mark.parametrize("root", [0, 1, 9])
def test_the_root_of_a_dot_graph_may_have_any_number(name, root):
    text = f"""digraph "src/main.c"
{{
  Node{root} [label="src/main.c"];
  Node{root} -> Node{root + 1} [color="blue"];
  Node{root + 1} [label="a.h",URL="$a_8h.html"];
}}"""

    assert read({name: text}).includes == {"src/main.c": ("a.h",), "a.h": ()}


def test_maps_pasted_into_one_file_are_all_read():
    assert header_counts(read({"all.txt": MAIN + image_map("src/other.c", "a.h")})) == {"a.h": 2, "b.h": 1}


def test_a_map_with_neither_name_nor_id_warns():
    snapshot = read({"saved": f'<map id="G" name="G">\n{OLD_AREAS}</map>'})

    assert codes(snapshot) == ["maps_root_unknown", "no_units"]


def test_the_include_graph_of_a_file_named_x_dep_is_not_an_included_by_graph():
    snapshot = read(
        {"main_8c__incl.map": image_map("main.c", "x_dep"), "x__dep__incl.map": image_map("inc/x_dep", "a.h")}
    )

    assert header_counts(snapshot) == {"inc/x_dep": 1, "a.h": 1}


def test_another_projects_file_is_not_its_local_namesake():
    maps = {
        "main_8c__incl.map": image_map("main.c", "lib.tag$a_8h.html.html"),
        "a_8h__incl.map": image_map("a.h", "b.h"),
    }

    assert header_counts(read(maps)) == {}
    assert header_counts(read(maps, system_files=True)) == {"../a.h": 1}


def test_an_empty_map_of_version_1_5_is_a_file_with_only_system_headers():
    snapshot = read({"main_8c__incl.map": OLD_AREAS, "other_8c__incl.map": ""})

    assert (len(snapshot.units), snapshot.complete) == (2, True)


def test_a_file_known_only_by_its_number_makes_the_snapshot_incomplete():
    snapshot = read({"a00003.map": image_map("src/main.c", "$a00005.html")})

    assert (codes(snapshot), snapshot.complete) == (["maps_unnamed_files"], False)


def test_two_projects_in_one_input_keep_their_namesakes_apart():
    snapshot = read(
        {
            f"{project}/html/{name}": text
            for project in ("x", "y")
            for name, text in (
                ("main_8c__incl.map", image_map(f"{project}/main.c", "a.h")),
                ("a_8h__dep__incl.map", image_map(f"{project}/a.h", "main.c")),
            )
        }
    )

    assert (header_counts(snapshot), codes(snapshot)) == ({"x/a.h": 1, "y/a.h": 1}, ["doxygen_several_runs"])


ABSOLUTE = {
    "main_8c__incl.map": image_map("/w/p/src/main.c", "glue.h"),
    "glue_8h__incl.map": image_map("/w/lib/glue.h", "a.h"),
    "a_8h__dep__incl.map": image_map("/w/p/inc/a.h", "glue.h"),
}


def test_a_file_outside_the_root_passes_on_its_includes():
    snapshot = read(ABSOLUTE, root="/w/p/")

    assert (header_counts(snapshot), snapshot.root_guessed) == ({"inc/a.h": 1}, False)


def test_absolute_paths_lose_their_common_folder():
    reading = doxygen.read(source_of(ABSOLUTE), ReadOptions())

    assert (reading.root, reading.snapshot.root_guessed) == ("/w", True)
    assert header_counts(reading.snapshot) == {"lib/glue.h": 1, "p/inc/a.h": 1}


def test_a_windows_root_matches_in_any_spelling():
    snapshot = read({"main_8c__incl.map": image_map("C:/Work/src/main.c", "a.h")}, root="c:\\work")

    assert snapshot.units[0].source == "src/main.c"


def test_a_root_that_holds_no_file_is_refused():
    with pytest.raises(InputError, match="such as /w,"):
        read(ABSOLUTE, root="/elsewhere")


@pytest.mark.parametrize(
    "maps",
    [
        {"main_8c__incl.map": with_edges("main.c", A, B, last_node=7)},
        {"main_8c__incl.map": image_map("main.c", "a.h", nameless=48)},
        {f"{name}_8c__incl.map": image_map(f"{name}.c", "a.h", nameless=6) for name in "xyz"},
        {"main_8c__incl.map": image_map("main.c", "a.h"), "a_8h__incl.map": image_map("a.h", "b.h")},
    ],
    ids=["gap in node numbers", "default limit", "shared largest size", "depth limit"],
)
def test_truncation_warns_but_leaves_the_snapshot_complete(maps):
    snapshot = read(maps)

    assert (codes(snapshot), snapshot.complete) == (["maps_truncated"], True)


DAMAGED = [
    "",
    MAIN[:-20],
    MAIN[60:],
    OLD_AREAS[:-9],
    "base referer\nrect $a_8h.ht",
    LINKER_MAP,
    MAIN.encode("utf-16"),
]


@pytest.mark.parametrize("text", DAMAGED)
def test_one_damaged_map_among_others_is_named_in_a_warning(text):
    snapshot = read({"main_8c__incl.map": MAIN, "bad_8c__incl.map": text})

    assert (header_counts(snapshot), snapshot.complete) == ({"a.h": 1, "b.h": 1}, False)
    assert "bad_8c__incl.map" in snapshot.warnings[0].message


@pytest.mark.parametrize("text", DAMAGED)
def test_a_damaged_map_alone_is_refused_by_name(text):
    with pytest.raises(InputError, match=r"bad_8c__incl\.map"):
        read({"bad_8c__incl.map": text})


@pytest.mark.parametrize("text", ["", MAIN[:40], MAIN[:-20]])
def test_a_damaged_map_among_maps_without_names_is_not_passed_over(text):
    assert not read({"1.map": MAIN, "2.map": text}).complete


@pytest.mark.parametrize(
    "text",
    [
        image_map("Shape", "$classCircle.html"),
        image_map("main", "$util_8c.html#a3f"),
        "base referer\nrect $util_8c.html#a3f 5,6 94,32\n",
        image_map("src", "$x").replace("$x", "dir_68267d.html"),
        image_map("pkg.c", nameless=1).replace("5,75,90,102", "5,275,90,302"),
    ],
    ids=["class", "call", "old call", "directory", "class below its base"],
)
def test_other_graphs_are_skipped_or_refused(text):
    assert read({"1": MAIN, "2": text}).includes == read({"1": MAIN}).includes
    with pytest.raises(InputError, match="not an include graph"):
        read({"2": text})


@pytest.mark.parametrize("by_content", [False, True])
def test_other_files_called_map_are_not_ours(by_content):
    page = '<html><map name="m"><area href="shop.html" coords="1,2,3,4"></map></html>'
    files = {"app.map": LINKER_MAP, "a00001.map": LINKER_MAP, "a.js.map": SOURCE_MAP, "files.html": page}

    assert not doxygen.recognises(source_of({**files, "index.xml": "<feed/>"}), by_content=by_content)


def test_recognising_does_not_load_lxml():
    code = "import sys; from buildimpact.inputs import doxygen as d; d.recognises({}, by_content=False); "

    assert subprocess.run([sys.executable, "-c", code + "sys.exit('lxml' in sys.modules)"]).returncode == 0


def test_sources_still_count_when_strip_from_path_covers_only_the_headers():
    snapshot = read(
        {
            "main_8c__incl.map": image_map("/w/src/main.c", "a.h"),
            "a_8h__dep__incl.map": image_map("lib/a.h", "main.c"),
        }
    )

    assert (header_counts(snapshot), snapshot.partial_paths) == ({"lib/a.h": 1}, {"lib/a.h"})


def test_a_source_outside_the_stripped_root_is_named():
    snapshot = read({"main_8c__incl.map": MAIN, "far_8c__incl.map": image_map("/w/far.c", "a.h")})

    assert (len(snapshot.units), codes(snapshot)) == (1, ["doxygen_outside_root"])
