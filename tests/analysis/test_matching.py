import pytest

from buildimpact.analysis.path_matching import find_file, match_changed
from buildimpact.errors import InputError, NotFoundError
from tests.support.graphs import snapshot_of


def matched(headers, changed, **fields):
    matches = match_changed(snapshot_of({"src/a.c": headers}, **fields), changed)
    return matches.files, [warning.code for warning in matches.warnings]


def test_a_partial_path_is_matched_by_the_longest_suffix():
    known = ["config.h", "net/config.h"]

    assert matched(known, ["include/net/config.h"], partial_paths=frozenset(known)) == (
        {"include/net/config.h": "net/config.h"},
        [],
    )


def test_a_full_path_is_not_matched_by_its_name():
    assert matched(["config.h"], ["docs/config.h"]) == ({}, [])


def test_two_paths_that_fit_one_partial_path_warn():
    _, codes = matched(["config.h"], ["a/config.h", "b/config.h"], partial_paths=frozenset(["config.h"]))

    assert codes == ["changed_ambiguous"]


def test_paths_below_a_guessed_root_match_with_a_warning():
    assert matched(["x/a.h"], ["lib/x/a.h"], root_guessed=True) == (
        {"lib/x/a.h": "x/a.h"},
        ["changed_by_suffix"],
    )


def test_one_exact_match_confirms_a_guessed_root():
    files, _ = matched(["x/a.h"], ["tests/x/a.h", "src/a.c"], root_guessed=True)

    assert files == {"src/a.c": "src/a.c"}


@pytest.mark.parametrize("path", ["a.h", "INC/A.H", "project/inc/a.h"])
def test_a_near_miss_is_never_a_silent_zero(path):
    assert matched(["inc/a.h"], [path]) == ({}, ["changed_unmatched"])


@pytest.mark.parametrize("path", ["/home/me/project/inc/a.h", "C:\\project\\inc\\a.h"])
def test_an_absolute_path_is_matched_by_its_ending_with_a_warning(path):
    assert matched(["inc/a.h"], [path]) == ({path: "inc/a.h"}, ["changed_by_suffix"])


def test_a_partial_path_cut_inside_a_folders_name_is_a_near_miss():
    assert matched(["f/a.h"], ["netif/a.h"], partial_paths=frozenset(["f/a.h"])) == (
        {},
        ["changed_unmatched"],
    )


@pytest.mark.parametrize("path", ["vendor", "vendor/zlib", "vendor/zlib/", "vendor/*.h"])
def test_a_folder_or_a_pattern_is_never_a_silent_zero(path):
    assert matched(["vendor/zlib/zlib.h"], [path]) == ({}, ["changed_not_a_file"])


def test_the_start_of_a_folders_name_is_no_folder():
    assert matched(["vendor/zlib/zlib.h"], ["vendor/z"]) == ({}, [])


def test_windows_records_match_in_any_letter_case():
    assert matched(["inc/a.h"], ["Inc/A.h"], ignore_case=True) == ({"Inc/A.h": "inc/a.h"}, [])


def test_a_decomposed_accent_matches():
    assert matched(["gr\u00f6\u00dfe.h"], ["gro\u0308\u00dfe.h"])[0] == {
        "gro\u0308\u00dfe.h": "gr\u00f6\u00dfe.h"
    }


SNAPSHOT = snapshot_of({"a.c": ["core/Types.h", "core/config.h", "net/config.h"]})


@pytest.mark.parametrize("typed", ["core/Types.h", "Types.h", "types.h", "./core\\Types.h"])
def test_a_typed_header_is_found_by_any_unique_ending(typed):
    assert find_file(SNAPSHOT, typed) == "core/Types.h"


def test_an_ambiguous_name_lists_the_files():
    with pytest.raises(InputError, match=r"core/config\.h, net/config\.h"):
        find_file(SNAPSHOT, "config.h")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(NotFoundError, match=r"Did you mean core/Types\.h"):
        find_file(SNAPSHOT, "Tpyes.h")
