"""What is really built: a compile_commands.json, or source paths, one line for each compilation.

listed = read_compilations(member, source, options)
layout = implied_layout(listed, options)
sources = [layout.relative(each.source) for each in listed]
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs.layout import Layout, find_layout
from buildimpact.inputs.named_files import NamedFiles, check_lengths, check_unit_count
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.paths import base_name, common_folder, is_c_family, is_source, joined
from buildimpact.sources.source import Member, Source
from buildimpact.toolchain.command_line import CommandParser, Flags
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.compiler_calls import only_inspects, runs_compiler, sources_in

DATABASE_NAME = "compile_commands.json"
PCH_ENDINGS = (".gch", ".pch")
OBJECT_ENDINGS = (".o", ".obj", ".lo", ".os", ".bc", ".pcm", ".gcm", ".ifc", *PCH_ENDINGS)

# What other tools compile into objects, and what a link step reads.
_FOREIGN = re.compile(
    r"(?i)\.(?:o|obj|lo|a|lib|so|rc|res|f|for|f\d\d|d|rs|swift|vala|go|zig|java|cs|ddi|json|txt)$"
)
_LINE_WITH_A_FILE = re.compile(rb"(?:^|[\r\n\0])[^#.\r\n\0]*+\.")
# What other tools make of a source: lists, reports, marks that a check has run, and further sources.
_NO_OBJECT = re.compile(
    r"(?i)\.(?:d|deps?|mk|i|mi|pp|e|ddi|dd|modmap|json|txt|xml|ya?ml|html|md|log|lst|map|plist|sarif|ast|tidy|lint"
    r"|ln|iwyu|(?:time)?stamp|done|ok|check(?:ed)?|fmt|moc|ts|pot|py|js|cubin|ptx|bak|tmp)$"
)
_HINT = "Give a compile_commands.json, or a text file with one source path on each line."


class Compilation(msgspec.Struct, frozen=True, gc=False):
    """Paths are as the input spells them, joined to `directory` and cleaned.

    The units of one target share their tuples, so these make cheap keys.
    """

    source: str
    output: str | None = None
    directory: str | None = None
    # Searched first, and for quoted includes only.
    quote_dirs: tuple[str, ...] = ()
    # In search order: -I, then -isystem, then -idirafter.
    include_dirs: tuple[str, ...] = ()
    # Not joined: the compiler looks for a relative one in `directory`, then along the search folders.
    forced: tuple[str, ...] = ()
    # The same in every checkout and build folder. None without a command, or with an unread response file.
    command_hash: str | None = None
    flags: Flags | None = None


class _Entry(msgspec.Struct, gc=False):
    file: str
    directory: str | None = None
    command: str = ""
    arguments: list[str] | None = None
    output: str | None = None


def read_compilations(member: Member, source: Source, options: ReadOptions) -> list[Compilation]:
    """Every compilation that `member` lists, in its order. Response files are looked for in `source`."""
    listed = list_compilations(member, source, options)
    hashes = hash_commands((each.flags for each in listed), implied_layout(listed, options))
    return [
        msgspec.structs.replace(each, command_hash=hashes.get(each.flags)) if each.flags else each
        for each in listed
    ]


def hash_commands(commands: Iterable[Flags | None], layout: Layout) -> dict[Flags | None, str]:
    """A hash for each command that is wholly known."""
    return {flags: layout.fingerprint(flags.text) for flags in set(commands) if flags and flags.text}


def implied_layout(compilations: Sequence[Compilation], options: ReadOptions) -> Layout:
    """The root and build folder: from the options, else guessed. Relative paths imply no root."""
    searched = {each.flags for each in compilations}
    return find_layout(
        options,
        sources=(each.source for each in compilations),
        header_folders=(
            folder for flags in searched if flags for folder in (*flags.quote_dirs, *flags.include_dirs)
        ),
        build_dir=working_folder(compilations),
    )


def working_folder(compilations: Sequence[Compilation]) -> str | None:
    """The folder in or below which every compiler ran."""
    return common_folder(sorted({each.directory for each in compilations if each.directory})) or None


def is_compilation(source: str, output: str | None) -> bool:
    """Whether a step from `source` to `output` runs a C-family compiler, going by their names."""
    if not output:
        return is_source(source)
    # Some builds precompile into a folder called `x.h.gch`.
    return (output.lower().endswith(OBJECT_ENDINGS) or ".gch/" in output) and not _FOREIGN.search(source[-7:])


def may_be_object(source: str, output: str) -> bool:
    """Whether a compiler may make `output` of `source`. Toolchains write .rel, .p1, .pico and more."""
    is_code = is_c_family(output) and not output.endswith(".s")
    return (
        is_source(source) and "." in base_name(output) and not is_code and not _NO_OBJECT.search(output[-12:])
    )


def is_program(output: str) -> bool:
    """Whether a step that compiles and links at once would write this."""
    return "." not in base_name(output).removesuffix(".exe").removesuffix(".out")


def compilation_of(
    source: str, output: str | None, directory: str | None, flags: Flags | None
) -> Compilation:
    searched = (flags.quote_dirs, flags.include_dirs, flags.forced) if flags else ((), (), ())
    return Compilation(source, output, directory, *searched, None, flags)


def command_of(compilation: Compilation) -> CompileCommand | None:
    """The compilation's command in a form that can be run, if it is known."""
    flags, directory = compilation.flags, compilation.directory
    if not (flags and flags.words and directory):
        return None
    return CompileCommand.of(flags.words, directory, compilation.source, compilation.output)


def no_commands(where: str) -> InputError:
    return InputError(
        f"{where} holds no compile commands",
        hint="Give a build folder that CMake or Meson has configured, or a compile_commands.json.",
    )


def list_compilations(member: Member, source: Source, options: ReadOptions) -> list[Compilation]:
    """As `read_compilations`, without hashes, for a caller that knows the layout better."""
    check_unit_count(_count_entries(member.read()), options.limits, member.label)
    text = member.text()
    if member.label.endswith(".json") or re.match(r"\s*(?:\[\s*(?:[{\]]|$)|\{)", text):
        listed = _database(member, text, CommandParser(NamedFiles(source, local=options.local).text))
    else:
        listed = [Compilation(path) for path in _source_list(member, text)]
    if not listed:
        raise InputError(f"{member.label}: lists no C or C++ compilation", hint=_HINT)
    check_lengths(named_paths(listed), options.limits, member.label)
    return listed


def _count_entries(data: bytes) -> int:
    """A database's entries, or a plain list's lines that name a file."""
    return data.count(b'"file"') or sum(1 for _ in _LINE_WITH_A_FILE.finditer(data))


def named_paths(compilations: Sequence[Compilation]) -> Iterator[str | None]:
    for each in compilations:
        yield from (each.source, each.output, each.directory)
    for flags in filter(None, {each.flags for each in compilations}):
        yield from (*flags.quote_dirs, *flags.include_dirs)


def _database(member: Member, text: str, parser: CommandParser) -> list[Compilation]:
    try:
        entries = msgspec.json.decode(text, type=list[_Entry])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{member.label}: not a compilation database ({error})",
            hint="If it was cut off or edited, have the build write it again.",
        ) from error
    found: dict[object, Compilation] = {}
    inspects, sources = (
        cache(lambda flags: only_inspects(flags.words)),
        cache(lambda flags: sources_in(flags.words)),
    )
    for number, entry in enumerate(entries):
        directory = joined(None, entry.directory) if entry.directory else None
        command = entry.arguments or entry.command
        # `ninja -t compdb` lists phony steps too.
        if not entry.file or (not command and entry.output):
            continue
        flags, output = parser.parse(command, directory, entry.file)
        # Under Make, CMake's `output` starts from the top build folder, so the command's own is safer.
        output = output or (joined(directory, entry.output) if entry.output else None)
        path = joined(directory, entry.file)
        # For editors, tools repeat a source's command for each file that it includes.
        borrowed = sources(flags) and not _names_file(command, path)
        if _compiles(path, output, flags) and not inspects(flags) and not borrowed:
            # Tools that append to a database repeat an output.
            found.setdefault(
                (output, path) if output else number, compilation_of(path, output, directory, flags)
            )
    return _without_stand_ins(list(found.values()))


def _compiles(path: str, output: str | None, flags: Flags) -> bool:
    """`cc a.c -o a` compiles too; `cp a.c b.c` and a module scan do not."""
    if is_compilation(path, output) or (is_source(path) and is_program(output or "")):
        return True
    return may_be_object(path, output or "") and runs_compiler(flags.words)


def _names_file(command: str | list[str], path: str) -> bool:
    text = command if isinstance(command, str) else " ".join(command)
    name = re.escape(base_name(path).rpartition(" ")[2])
    return re.search(rf"(?i)(?<![\w.-]){name}(?![\w.-])", text) is not None


def _without_stand_ins(listed: list[Compilation]) -> list[Compilation]:
    """Leave out a header that is given a source's object, and a syntax check of a source that is compiled."""

    checks = {flags for flags in {each.flags for each in listed} if flags and "-fsyntax-only" in flags.words}
    real = [each for each in listed if is_source(each.source) and each.flags not in checks]
    outputs, sources = {each.output for each in real}, {each.source for each in real}

    def stands_in(each: Compilation) -> bool:
        if is_source(each.source):
            return each.flags in checks and each.source in sources
        return each.flags in checks or each.output in outputs

    return [each for each in listed if not stands_in(each)]


def _source_list(member: Member, text: str) -> Iterator[str]:
    if "\0" in text and "\n" in text:
        raise InputError(f"{member.label}: not UTF-8 text", hint="Save it as UTF-8.")
    started = False
    for number, line in enumerate(re.split(r"\r\n?|[\n\0]", text), 1):
        path = line.strip().strip(",;").strip().strip("\"'")
        if not path or path.startswith(("#", "// ")):
            continue
        if re.search(r"(?i)\.(?:c|cc|cpp|cxx)[\"']?(?:\s*[,;\t]|\s+\S)", path):
            raise InputError(f"{member.label}:{number}: more than a path on one line", hint=_HINT)
        # A header in the list is one that is precompiled.
        if is_c_family(path):
            started = True
            yield joined(None, path)
        elif started:
            raise InputError(f"{member.label}:{number}: {path[:80]!r} is not a C or C++ source", hint=_HINT)
