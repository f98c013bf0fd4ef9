"""Tokens and logical lines of C and C++. Text is decoded as Latin-1, so that every byte survives an edit."""

import re
from collections.abc import Iterator

BYTE_ORDER_MARK = "\xef\xbb\xbf"
TYPE_KEYWORDS = frozenset(
    """auto bool char char8_t char16_t char32_t const double float int long short signed unsigned void
    volatile wchar_t _Bool""".split()  # noqa: SIM905
)
KEYWORDS = TYPE_KEYWORDS | frozenset(
    """alignas alignof and asm break case catch class concept consteval constexpr constinit const_cast
    continue co_await co_return co_yield decltype default defined delete do dynamic_cast else enum explicit
    export extern false final for friend goto if inline mutable namespace new noexcept not nullptr operator
    or override private protected public register reinterpret_cast requires restrict return sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename
    union using virtual while _Alignas _Atomic _Noreturn _Pragma _Static_assert _Thread_local __asm __asm__
    __attribute __attribute__ __declspec __extension__ __inline __inline__ __restrict __typeof__ __VA_ARGS__
    __FILE__ __LINE__ __func__""".split()  # noqa: SIM905
)
# Stands for a string or character literal. A packing pragma, as in _Pragma("pack(1)"), keeps its word.
LITERAL, PACK_LITERAL = '""', '"pack"'

_COMMENT_OR_LITERAL = re.compile(
    r"//(?:\\\r?\n|[^\n])*|/\*.*?(?:\*/|\Z)"
    r'|(?<!\w)(?:u8|[uUL])?R"([^\s()\\]{0,16})\(.*?\)\1"'
    r'|"(?:[^"\\\n]|\\\r?.)*"'
    r"|(?<![\w.])\d[\w.]*(?:'[\w.]+)+|'(?:[^'\\\n]|\\.)+'",
    re.DOTALL,
)
_TOKEN = re.compile(r'[A-Za-z_$\x80-\xff][\w$\x80-\xff]*|\d[\w.]*|"(?:pack)?"|::|->|\+\+|##|[=!<>]=|[^\s\\]')


def is_name(token: str) -> bool:
    """Whether a token is an identifier other than a keyword."""
    return (token[:1].isalpha() or token[:1] == "_") and token not in KEYWORDS


def tokens_of(line: str) -> list[str]:
    """`line` comes from `logical_lines`."""
    return _TOKEN.findall(line)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that holds more than comments, with its number. Continued lines are joined to the first."""
    blanked = _COMMENT_OR_LITERAL.sub(_blank, text.removeprefix(BYTE_ORDER_MARK))
    start, pieces = 0, list[str]()
    for number, line in enumerate(blanked.split("\n"), 1):
        line = line.strip()
        if piece := line.removesuffix("\\"):
            start = start if pieces else number
            pieces.append(piece)
        if pieces and not line.endswith("\\"):
            yield start, " ".join(pieces)
            pieces = []
    if pieces:
        yield start, " ".join(pieces)


def _blank(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == "/":
        kept = " "
    elif found[0].isdigit():
        kept = "0"
    else:
        kept = PACK_LITERAL if found.startswith('"pack') else LITERAL
    return kept + "\\\n" * found.count("\n")
