import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.inputs.doxygen.names import decode, encode, link_key

ALPHABET = "_xX86aAfF019cC.-/ :<>*&|!,{}?^%()+=$\\@][#\"~';`öß語😀"


@given(st.text(ALPHABET, max_size=20), st.booleans(), st.booleans())
def test_one_decoder_undoes_every_encoding(name, fold_case, escape_unicode):
    assert decode(encode(name, fold_case=fold_case, escape_unicode=escape_unicode)) == name


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("vec__2d_8h", "vec_2d.h"),
        ("utf__8_8h", "utf_8.h"),
        ("_x_m_l_8h", "XML.h"),
        ("_x86_8h", "X86.h"),
        ("_xC3_xB6_x86_8h", "öX86.h"),
        ("y_2z_2c_09_09_8h", "y/z/c++.h"),
    ],
)
def test_keys_decode_left_to_right(key, name):
    assert decode(key) == name


@pytest.mark.parametrize(
    ("link", "key"),
    [
        ("$d0/d2f/a_8h_source.xhtml", "a_8h"),
        ("$a_8h-source.html", "a_8h"),
        ("$open__source.html", "open__source"),
        ("../lib.tag$a_8h.html.html", "$a_8h"),
        ("../../d0/d2f/a_8h.html", "a_8h"),
        ("../other/html/a_8h.html", "$a_8h"),
        ("https://docs.example.invalid/a_8h.html", "$a_8h"),
    ],
)
def test_a_link_gives_the_files_key_and_marks_other_projects(link, key):
    assert link_key(link) == key
