import pytest

from buildimpact.analysis.path_matching import match_changed
from buildimpact.errors import InputError
from buildimpact.inputs.changed_list import parse_changed
from tests.support.git import Checkout
from tests.support.graphs import snapshot_of

NAMES = ["plain.h", "größe.h", "with space/a b.h", 'quo"te.h', "tab\t.h", "a,b.h", "line\nbreak.h"]


@pytest.mark.parametrize("flags", [(), ("-z",)])
def test_gits_own_lists_give_the_real_names(tmp_path, flags):
    checkout = Checkout.create(tmp_path)
    checkout.commit(dict.fromkeys(NAMES, ""))

    assert sorted(parse_changed(checkout.git("show", "--name-only", "--format=", *flags))) == sorted(NAMES)


@pytest.mark.parametrize(
    "text", ["a.h\r\nb.h\r\n", "\n  a.h \n\n\tb.h", "a.h\rb.h", "\"a.h\",\n'b.h'", "a.h\0b.h\0\n"]
)
def test_a_typed_list_reads_like_a_clean_one(text):
    assert parse_changed(text) == ("a.h", "b.h")


def test_a_quoted_windows_path_finds_its_file():
    changed = parse_changed('"src\\net\\tcp.h"\n"src\\core\\b.h"')

    files = match_changed(snapshot_of({"a.c": ["src/net/tcp.h", "src/core/b.h"]}), changed).files

    assert list(files.values()) == ["src/net/tcp.h", "src/core/b.h"]


@pytest.mark.parametrize(
    "text", ["M\ta.h", "R100\ta.h\tb.h", "M\0a.h\0", " M a.h", "3\t1\ta.h", "a.h b.h", "a.h,b.h", '["a.h"]']
)
def test_a_list_of_another_shape_is_refused(text):
    with pytest.raises(InputError, match="only paths"):
        parse_changed(text)
