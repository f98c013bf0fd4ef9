"""The one way to name an include, in the what-if form and on the command line."""

from functools import partial

import pytest

from buildimpact.analysis.path_matching import find_file
from buildimpact.analysis.typed_includes import existing_include, split_include
from buildimpact.errors import InputError
from tests.support.graphs import snapshot_of

SNAPSHOT = snapshot_of({"a.c": ["one/x.h", "a:b.h"], "b.c": ["two/x.h"], "a:b.h": ["one/x.h"]})


def named(typed):
    return existing_include(SNAPSHOT, typed, partial(find_file, SNAPSHOT))


@pytest.mark.parametrize("separator", [":", " : ", " -> ", "\t"])
def test_a_drives_colon_separates_nothing(separator):
    assert split_include(f"C:\\src\\a.h{separator}D:/b.h") == [("C:\\src\\a.h", "D:/b.h")]


def test_a_system_header_may_follow_a_colon():
    assert split_include("a.c:/usr/include/stdio.h") == [("a.c", "/usr/include/stdio.h")]


def test_an_included_file_need_only_be_unique_among_the_files_own_includes():
    assert named("b.c -> x.h") == ("b.c", "two/x.h")


@pytest.mark.parametrize("typed", ["a:b.h:1", "a:b.h:one/x.h"])
def test_a_path_may_hold_the_separator(typed):
    assert named(typed) == ("a:b.h", "one/x.h")


@pytest.mark.parametrize("typed", ["", "a.c", "a.c:", "-> a.c", "a.c -> a:b.h -> one/x.h"])
def test_text_that_is_not_one_include_is_refused(typed):
    with pytest.raises(InputError, match="names no single include"):
        named(typed)
