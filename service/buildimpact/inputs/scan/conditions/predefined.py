"""The macros that a unit starts with: its platform's, its compiler's, and those of its command line."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from posixpath import splitext

from buildimpact.inputs.scan.conditions.expressions import DEFINED, UNKNOWN, Macro
from buildimpact.model.paths import base_name, clean
from buildimpact.repo_config import Platform
from buildimpact.toolchain.command_line import Flags

# None: known not to be defined.
Predefined = Mapping[str, Macro | None]

_ONE = Macro("1")

# What each platform defines. A name with `?` depends on more than the platform.
_PLATFORMS = {
    "linux": "__linux__ __linux __unix__ __unix __ELF__ __gnu_linux__? linux? unix? __GLIBC__? __UCLIBC__?",
    "android": "__ANDROID__ __ANDROID_API__? __linux__ __linux __unix__ __unix __ELF__ linux? __BIONIC__?",
    "macos": "__APPLE__ __MACH__ __APPLE_CC__? TARGET_OS_MAC? TARGET_OS_OSX? TARGET_OS_IPHONE? __OBJC2__?",
    "freebsd": "__FreeBSD__ __FreeBSD_kernel__? __unix__ __unix __ELF__ unix? BSD?",
    "windows": """_WIN32 _WIN64? WIN32? WIN64? __WIN32? __WIN32__? WINNT? _WIN32_WINNT? _MSC_VER? _MSVC_LANG?
        __MINGW32__? __MINGW64__? _DEBUG? _WINDOWS? WINAPI_FAMILY? _M_IX86? _M_X64? _M_AMD64? _M_ARM?
        _M_ARM64?""",
    "others": """__NetBSD__ __OpenBSD__ __DragonFly__ __bsdi__ __sun __sun__ __SVR4 __svr4__ __illumos__ _AIX
        __MVS__ __PASE__ __OS400__ __hpux __sgi __osf__ __HAIKU__ __BEOS__ __QNX__ __QNXNTO__ __GNU__
        __gnu_hurd__ __CYGWIN__ __CYGWIN32__ __MSYS__ __Fuchsia__ __EMSCRIPTEN__ __wasi__ __wasm__ __VMS
        __vxworks __VXWORKS__ __rtems__ __minix __OS2__ __DJGPP__ __MSDOS__ _WIN32_WCE __SYMBIAN32__
        __native_client__ __ZEPHYR__ __BORLANDC__ __WATCOMC__ __SUNPRO_C __SUNPRO_CC __MWERKS__""",
}
_PLATFORM_WORDS: dict[Platform, str] = {
    "android": r"android",
    "windows": r"mingw|windows|^(?:clang-)?cl(?:\.exe)?$|^[a-z]:/",
    "macos": r"apple|darwin|xcode|macosx|^/library/developer/",
    "freebsd": r"freebsd",
    "linux": r"linux",
}
_BY_PYTHON_NAME: dict[str, Platform] = {
    "linux": "linux",
    "darwin": "macos",
    "win": "windows",
    "freebsd": "freebsd",
}
_STANDARD_VERSIONS = {
    "__cplusplus": {"98": 199711, "03": 199711, "11": 201103, "14": 201402, "17": 201703, "20": 202002},
    "__STDC_VERSION__": {"99": 199901, "11": 201112, "17": 201710, "18": 201710},
}
# A compiler for the machine that it runs on, or for a platform that its name gives.
_NATIVE = re.compile(r"(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_HEADER_NAME = re.compile(r'["<].+\.(?:h|hh|hpp|hxx|inc|def)[">]')
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(?:[=#](.*))?", re.DOTALL)


@lru_cache(maxsize=8)
def platform_macros(platform: Platform) -> Predefined:
    if platform == "any":
        return {}
    macros: dict[str, Macro | None] = dict.fromkeys(" ".join(_PLATFORMS.values()).replace("?", "").split())
    for name in _PLATFORMS[platform].split():
        macros[name.rstrip("?")] = (
            UNKNOWN if name.endswith("?") else DEFINED if name == "__FreeBSD__" else _ONE
        )
    return macros


def unit_macros(flags: Flags | None, source: str, usual: Platform | None = None) -> Predefined | None:
    """None without the whole command. `usual` is what a plain `cc` builds for, unless its path tells."""
    return _command_macros(flags, splitext(source)[1], usual) if flags and flags.text else None


def header_macros(flags: Flags | None) -> tuple[tuple[str, str], ...]:
    """The macros that a command defines as a header's name, each with that name as a spelling."""
    macros = unit_macros(flags, "") or {}
    return tuple(
        (name, each.body[:-1]) for name, each in macros.items() if each and _HEADER_NAME.fullmatch(each.body)
    )


def this_platform() -> Platform:
    return _BY_PYTHON_NAME.get(sys.platform.rstrip("0123456789"), "any")


def _platform_of(words: Sequence[str], usual: Platform | None) -> Platform:
    """What a command compiles for: "any" if its compiler is unknown."""
    compiler = _compiler(words)
    name = base_name(compiler)
    targets = [value.lower() for value in _values(words, "--target=", "-target", "-isysroot")]
    for text in (*targets, name):
        for platform, pattern in _PLATFORM_WORDS.items():
            if re.search(pattern, text):
                return platform
    if targets or not _NATIVE.fullmatch(name.removesuffix(".exe")):
        return "any"
    for platform in ("windows", "macos"):
        if re.search(_PLATFORM_WORDS[platform], compiler):
            return platform
    return usual or "any"


@lru_cache(maxsize=1024)
def _command_macros(flags: Flags, extension: str, usual: Platform | None) -> Predefined:
    words = flags.words
    platform = _platform_of(words, usual)
    compiler = base_name(_compiler(words)).removesuffix(".exe")
    macros = {**platform_macros(platform), **_language_macros(words, extension, compiler)}
    if re.search(r"gcc|g\+\+", compiler) and "clang" not in compiler and platform != "macos":
        macros |= {"__GNUC__": DEFINED, "__clang__": None, "_MSC_VER": None}
    elif "clang" in compiler:
        macros["__clang__"] = _ONE
    if compiler in ("cl", "clang-cl"):
        macros |= {"_MSC_VER": DEFINED, "__GNUC__": None, "__MINGW32__": None, "__MINGW64__": None}
    elif platform not in ("windows", "any"):
        macros["__GNUC__"] = DEFINED
    plain = [part for word in words for part in (word.split(",")[1:] if word[:4] == "-Wp," else [word])]
    marks = ("-D", "-U", "/D", "/U") if platform == "windows" else ("-D", "-U")
    for word, following in zip(plain, [*plain[1:], ""], strict=True):
        if word.startswith(marks) and (given := _DEFINITION.fullmatch(word[2:] or following)):
            parameters = None if given[2] is None else tuple(given[2].replace(",", " ").split())
            body = "1" if given[3] is None else given[3]
            macros[given[1]] = Macro(body, parameters) if word[1] == "D" else None
    return macros


def _compiler(words: Sequence[str]) -> str:
    return next((clean(word).lower() for word in words if base_name(clean(word)) not in _LAUNCHERS), "")


def _values(words: Sequence[str], *flags: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        yield from (word[len(flag) :] or following for flag in flags if word.startswith(flag))


def _language_macros(words: Sequence[str], extension: str, compiler: str) -> Predefined:
    if extension not in (".c", ".cc", ".cpp", ".cxx") or any(_values(words, "-x", "/TP", "/TC", "-TP")):
        return {}
    is_cpp = extension != ".c" or "++" in compiler
    version = "__cplusplus" if is_cpp else "__STDC_VERSION__"
    macros: dict[str, Macro | None] = dict.fromkeys(
        ("__cplusplus", "__ASSEMBLER__", "__OBJC__", "__CUDACC__")
    )
    macros[version] = DEFINED if is_cpp else UNKNOWN
    for standard in _values(words, "-std="):
        number = _STANDARD_VERSIONS[version].get(standard[-2:])
        macros[version] = Macro(str(number)) if number else DEFINED if is_cpp else UNKNOWN
    return macros
