from dataclasses import replace

import pytest

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.unit_list import limit_units
from buildimpact.model.records import Unit
from tests.support.graphs import header_counts, recorded_snapshot, snapshot_of

READS = {"src/a.c": ["inc/a.h", "inc/all.h"], "src/b.c": ["inc/all.h"], "main.c": ["inc/main.h"]}
both_kinds = pytest.mark.parametrize("snapshot", [snapshot_of(READS, "doxygen"), recorded_snapshot(READS)])


def limit(snapshot, *listed, **options):
    compilations = [Compilation(each) if isinstance(each, str) else each for each in listed]
    return limit_units(snapshot, compilations, ReadOptions(**options))


@both_kinds
@pytest.mark.parametrize(
    "path", ["src/b.c", "./src/b.c", "src\\b.c", "/w/p/src/b.c", "C:\\w\\src\\b.c", "b.c"]
)
def test_only_listed_units_count_however_they_are_spelled(snapshot, path):
    limited = limit(snapshot, path)

    assert (header_counts(limited), limited.units) == ({"inc/all.h": 1}, (Unit("src/b.c", "src/b.c"),))
    assert limited.complete


def test_a_source_listed_twice_is_two_units():
    limited = limit(snapshot_of(READS), "src/b.c", "src/b.c")

    assert [unit.key for unit in limited.units] == ["src/b.c", "src/b.c#2"]
    assert header_counts(limited) == {"inc/all.h": 2}


@both_kinds
def test_a_unit_with_no_record_counts_and_makes_the_snapshot_incomplete(snapshot):
    limited = limit(snapshot, "/w/src/b.c", "/w/src/new.c")

    assert [unit.source for unit in limited.units] == ["src/b.c", "src/new.c"]
    assert (header_counts(limited), limited.complete) == ({"inc/all.h": 1}, False)
    assert "src/new.c" in limited.warnings[0].message


@both_kinds
@pytest.mark.parametrize("prefix", ["", "/w/"])
def test_a_namesake_in_another_folder_does_not_take_a_whole_paths_record(snapshot, prefix):
    limited = limit(snapshot, f"{prefix}src/b.c", f"{prefix}tests/main.c")

    assert (header_counts(limited), limited.complete) == ({"inc/all.h": 1}, False)


@both_kinds
def test_a_list_that_matches_nothing_is_refused(snapshot):
    with pytest.raises(InputError, match=r"such as other\.c"):
        limit(snapshot, "other.c")


PARTIAL = snapshot_of({"x/u.c": ["x.h"], "u.c": ["u.h"]}, partial_paths=frozenset({"x/u.c", "u.c"}))


def test_a_partial_path_matches_by_its_longest_suffix():
    assert header_counts(limit(PARTIAL, "src/x/u.c")) == {"x.h": 1}


def test_a_partial_path_that_two_listed_sources_fit_is_given_to_neither():
    limited = limit(PARTIAL, "src/x/u.c", "src/y/u.c", "src/z/u.c")

    assert (header_counts(limited), limited.complete) == ({"x.h": 1}, False)


def test_a_listed_source_is_a_unit_even_if_another_includes_it():
    limited = limit(snapshot_of({"all.c": ["a.c"], "a.c": ["a.h"]}), "all.c", "a.c")

    assert header_counts(limited) == {"a.c": 2, "a.h": 2}


def test_a_compilation_gives_its_key_its_forced_includes_and_its_command():
    listed = Compilation("/w/src/b.c", "/w/out/b.o", "/w/out", forced=("/w/inc/a.h",), command_hash="f00")

    limited = limit(snapshot_of(READS), listed)

    assert (limited.units, limited.command_hashes) == (
        (Unit("b.o", "src/b.c", ("inc/a.h",)),),
        {"b.o": "f00"},
    )


def test_records_of_a_source_compiled_twice_are_told_apart_by_output():
    snapshot = replace(
        recorded_snapshot({"1": ["debug.h"], "2": ["release.h"]}, seconds={"debug.o": 1.0, "release.o": 2.0}),
        units=(Unit("debug.o", "a.c"), Unit("release.o", "a.c")),
    )

    limited = limit(snapshot, Compilation("/w/a.c", "/w/out/release.o", "/w/out"), root="/w")

    assert ("debug.h" in limited.units_by_file, len(limited.units_by_file["release.h"])) == (False, 1)
    assert limited.seconds == {"release.o": 2.0}
