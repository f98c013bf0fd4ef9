"""Which #include lines count, judged by gcc."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.inputs.scan.lexing import lex
from tests.support.preprocessor import gcc_reads
from tests.support.tools import write_files

# In each, the compiler reads yes.h and not no.h.
SNIPPETS = {
    "spaces": b' \t# \tinclude\t"yes.h"\n',
    "no space": b"#include<yes.h>\n",
    "import": b'#import "yes.h"\n',
    "include_next": b"#include_next <yes.h>\n",
    "digraph": b'%:include "yes.h"\n',
    "line comment": b'// #include "no.h"\n#include "yes.h" // "no.h"\n',
    "continued line comment": b'// a \\\n#include "no.h"\n#include "yes.h"\n',
    "block comment": b'/*\n#include "no.h"\n**/\n#include "yes.h"\n',
    "comment after the last include": b'#include "yes.h"\n/*\n#include "no.h"\n*/\n',
    "comment opened on an include": b'#include "yes.h" /*\n#include "no.h"\n*/\n',
    "comments in a directive": b'/* a\n*/ /**/ # /* b\n*/ include /* c */ "yes.h"\n',
    "comment mark in a line comment": b'// /*\n#include "yes.h"\n// */\n',
    "comment mark in a string": b'auto s = "/*\\"";\n#include "yes.h"\n',
    "comment mark in a name": b"#include <.//yes.h>\n",
    "hash after code": b'int a; /*\n*/ #include "no.h"\n#include "yes.h"\n',
    "continued string": b'auto s = "a\\\n#include <no.h>";\n#include "yes.h"\n',
    "continued macro": b'#define A \\\n#include "no.h"\n#include "yes.h"\n',
    "raw string": b'auto s = R"(\n#include "no.h"\n/*)";\n#include "yes.h"\n',
    "fenced raw string": b'auto s = u8R"x()"\n#include "no.h"\n)x";\n#include "yes.h"\n',
    "name that ends in R": b'auto s = COLOR"(";\n#include "yes.h"\n',
    "quote as a character": b'char c = \'"\'; /*\n#include "no.h"\n*/\n#include "yes.h"\n',
    "escaped apostrophe": b"f('\\'', L'\"'); /*\n#include \"no.h\"\n*/\n#include \"yes.h\"\n",
    "digit separators": b'int n = 1\'000; /* it\'s\n#include "no.h"\n*/\n#include "yes.h"\n',
    "continued directive": b'#\\\ninclude \\ \n "ye\\\ns.h"\n',
    "continued word": b'#inc\\\nlude "yes.h"\n',
    "if 0": b'#if 0\n#include "no.h"\n#else\n#include "yes.h"\n#endif\n',
    "if 1": b'#if 1 // on\n#include "yes.h"\n#elif A\n#include "no.h"\n#else\n#include "no.h"\n#endif\n',
    "elif": b'#if (0)\n#elif 0\n#include "no.h"\n#elif 1\n#include "yes.h"\n#else\n#include "no.h"\n#endif\n',
    "nested": b'#if 0\n#ifdef A\n#else\n#include "no.h"\n#endif\n#include "no.h"\n#endif\n#include "yes.h"\n',
    "endif in a comment": b'#if /* off */ 0\n/*\n#endif\n*/\n#include "no.h"\n#endif\n#include "yes.h"\n',
    "prose in if 0": b'#if 0\nit\'s off\n#include "no.h"\n#endif\n#include "yes.h"\n',
    "comment mark after a lone apostrophe": b'#if 0\n#error don\'t use /*\n#endif\n#include "yes.h"\n',
    "and 0": b'#if !A && 0\n#include "no.h"\n#endif\n#if !A || B && 0\n#include "yes.h"\n#endif\n',
    "zeros": b'#if 0L\n#include "no.h"\n#elif 0x0\n#include "no.h"\n#elif 01\n#include "yes.h"\n#endif\n',
    "0 and": b'#if 0 && A\n#include "no.h"\n#endif\n#if 0 && A || 1\n#include "yes.h"\n#endif\n',
    "0 or": b'#if false\n#include "no.h"\n#endif\n#if 0 || !A\n#include "yes.h"\n#endif\n',
    "not 0": b'#if !1\n#include "no.h"\n#elif !0\n#include "yes.h"\n#endif\n',
    "hexadecimal": b'#if 0x10\n#include "yes.h"\n#endif\n',
    "Latin-1": b'// \xe9\xff\n#include "yes.h"\n',
}


def names(data):
    return {spelling[1:].removeprefix(".//") for spelling in lex(data).spellings}


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("name", SNIPPETS)
def test_the_scan_reads_what_gcc_reads(tmp_path, name, ending):
    text = SNIPPETS[name].replace(b"\n", ending)
    write_files(tmp_path, {"a.cc": text, "yes.h": "", "no.h": ""})

    assert names(text) == gcc_reads(tmp_path, "a.cc", "-I.") - {"a.cc"} == {"yes.h"}


@settings(max_examples=30)
@given(st.lists(st.sampled_from(list(SNIPPETS.values())), min_size=2, max_size=10))
def test_no_construct_disturbs_those_after_it(tmp_path, snippets):
    text = b"".join(each.replace(b"s.h", b"s%d.h" % n) for n, each in enumerate(snippets))
    write_files(tmp_path, {"a.cc": text, "no.h": ""} | {f"yes{n}.h": f"int a{n};" for n in range(10)})

    assert names(text) == gcc_reads(tmp_path, "a.cc", "-I.") - {"a.cc"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_hides_no_include(encoding):
    assert names('#include "größe.h"'.encode(encoding)) == {"größe.h"}


def test_lines_are_physical_ones():
    text = b'#include "a.h"\r\n#define A \\\r\n 1\r\n/*\r\n*/\r\n#include \\\r\n"b.h"\r\n#include "c.h"'

    assert lex(text).lines == (1, 6, 8)


def test_both_branches_of_an_unknown_condition_count():
    assert names(b'#ifdef A\n#include "a.h"\n#else\n#include "b.h"\n#endif') == {"a.h", "b.h"}


def test_a_macro_is_computed_but_an_assemblers_comment_is_not():
    assert lex(b"#include NAME\n#include F(x)\n# include the carry\n").spellings == ("?NAME", "?F")


@pytest.mark.parametrize(
    "filler", [b"/*", b"*", b"\n/**/", b'"\\', b"'\\", b' R"(', b"\\\n", b"\n#if 0", b"# "]
)
def test_long_runs_of_unclosed_marks_are_read_to_the_end(filler):
    assert lex(b'#include "a.h"\n' + filler * 100_000 + b"\n#include").spellings == ('"a.h',)


@given(st.binary())
def test_any_bytes_can_be_lexed(data):
    assert lex(b"#include " + data).size_bytes == len(data) + 9
