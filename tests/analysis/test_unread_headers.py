"""A what-if that adds a header which no unit reads."""

from tests.support.tools import answer, write_files

FILES = {
    "a.c": '#include "a.h"\n#ifdef _WIN32\n#include "win/port.h"\n#endif\n',
    "b.c": '#include "a.h"\n',
    "a.h": "",
    "win/port.h": '#include "types.h"\n',
    "win/types.h": "",
    "new.h": '#include "other.h"\n',
    "other.h": "",
}


def added(tmp_path, *includes):
    flags = (word for each in includes for word in ("--add", each))
    effect = answer("what-if", write_files(tmp_path / "p", FILES), "--platform", "linux", *flags)
    codes = {each["code"] for each in effect["warnings"] if each["code"].startswith("header_")}
    return effect["pairs_delta"], effect["rebuild"]["units"], codes


def test_it_counts_alone_until_its_own_includes_are_named_too(tmp_path):
    assert added(tmp_path, "a.h:new.h") == (2, 2, {"header_unread"})
    assert added(tmp_path, "a.h:new.h", "new.h:other.h") == (4, 2, {"header_unread"})


def test_one_behind_a_false_condition_brings_its_includes(tmp_path):
    assert added(tmp_path, "b.c:port.h") == (2, 1, {"header_inactive"})
