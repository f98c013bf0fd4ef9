"""Compare the code and data of two compilations, from the assembly that gcc or clang writes.

The text is cut into definitions: a function, a variable or a constant. The numbers in local names depend on
all that the compiler has read, so a local definition is known only by its content and by who refers to it.
Roots are what a linker or loader can reach: global symbols, and sections such as `.init_array`. A local
definition that no root leads to, such as an unused constant, is no part of the program.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

# These follow the unit's own flags. They take out what differs between two runs or hides the code.
COMPARABLE_FLAGS = (
    *("-S", "-g0", "-fno-lto", "-fno-verbose-asm", "-ffunction-sections", "-fdata-sections"),
    *("-Wno-builtin-macro-redefined", '-D__DATE__="Jan  1 2000"', '-D__TIME__="00:00:00"'),
    '-D__TIMESTAMP__="Sat Jan  1 00:00:00 2000"',
    # Up to gcc 12, <iostream> defines `static ios_base::Init __ioinit`. This makes that an idle pointer.
    "-D__ioinit=*__ioinit",
)
STARTUP = "the code that runs at start-up"

_LABEL = re.compile(r'("[^"]+"|[\w.$\x80-\xff]+):')
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z_.\x80-\xff][\w.$\x80-\xff]*')
_ORDINARY_SECTION = re.compile(
    r"\.(text|data\.rel\.ro|data|rodata|bss|tdata|tbss|gcc_except_table|sdata|sbss|srodata)(?:\.|$)"
)
_STARTUP_SECTION = re.compile(r"init_array|\.ctors|mod_init_func")
_IGNORED = frozenset({".file", ".ident", ".loc", ".size", ".local", ".addrsig", ".addrsig_sym"})
_ATTRIBUTES = frozenset({".globl", ".global", ".weak", ".hidden", ".protected", ".internal", ".type"})
_EXPORTING = frozenset({".globl", ".global", ".weak"})
_ALIGNMENTS = frozenset({".align", ".p2align", ".balign"})
_ONE_LINE_DEFINITIONS = frozenset({".comm", ".lcomm", ".set", ".equ", ".weakref"})
_TEXTS = (".string", ".ascii")
# From gcc 13 on, <iostream> only mentions this symbol.
_STREAM_LIBRARY = "_ZSt21ios_base_library_initv"
_RUNTIME_SYMBOL = re.compile(r"_Z(?:T[VIT])?N?K?S[tabsiod]|_Z[nd][wal]|_[^Z]|mem[a-z]+$|str[a-z]+$")
_CALL = re.compile(r"(?:callq?|jmpq?|bl?|blr|jalr?|tail)\s+(\S+)")


@dataclass(eq=False)
class _Definition:
    section: str
    mergeable: bool = False
    labels: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Program:
    """What a unit adds to a program."""

    # A hash of each root, with all the local definitions that it leads to.
    roots: Mapping[str, bytes]
    # Inline functions and template instances that are there only because unused local code refers to them.
    idle: frozenset[str]
    # Whether code that runs before `main` calls anything beyond this unit and the language's own library.
    starts_other_code: bool

    def difference(self, after: "Program") -> str | None:
        """The name of a root that differs, if one does."""
        for name in sorted(self.roots.keys() | after.roots.keys()):
            gone_idle = name in self.idle and name not in after.roots
            if self.roots.get(name) != after.roots.get(name) and not gone_idle:
                return name
        return None


class _Listing:
    def __init__(self, text: str) -> None:
        self.definitions: list[_Definition] = []
        self.by_label: dict[str, _Definition] = {}
        self.attributes: dict[str, set[str]] = defaultdict(set)
        self._open: dict[str, _Definition] = {}
        self._section, self._previous = ".text", [".text"]
        self._alignment: list[str] = []
        for line in text.split("\n"):
            line = line.strip()
            if line and not line.startswith(("#", "//")) and _STREAM_LIBRARY not in line:
                self._read(line)

    def _read(self, line: str) -> None:
        if label := _LABEL.match(line):
            self._label(label[1])
            if rest := line[label.end() :].strip():
                self._read(rest)
            return
        word, *operands = line.split(None, 1)
        operand = "".join(operands)
        if word in (".text", ".data", ".bss", ".section", ".pushsection"):
            self._previous = [*(self._previous if word == ".pushsection" else []), self._section]
            self._section = operand if word.endswith("section") else word
        elif word in (".popsection", ".previous") and self._previous:
            self._section = self._previous.pop()
        elif word in _ATTRIBUTES:
            name, _, kind = operand.partition(",")
            self.attributes[name].add(word + kind.strip())
        elif word in _ALIGNMENTS:
            self._alignment.append(line)
        elif word in _ONE_LINE_DEFINITIONS:
            self.definitions.append(_Definition("data", labels=[operand.partition(",")[0]], lines=[line]))
            self.by_label[self.definitions[-1].labels[0]] = self.definitions[-1]
            if word == ".comm" and not self._declared_local(self.definitions[-1].labels[0]):
                self.attributes[self.definitions[-1].labels[0]].add(".globl")
        elif word == ".local":
            self.attributes[operand].add(word)
        elif word not in _IGNORED:
            self._append(line)

    def _declared_local(self, name: str) -> bool:
        return ".local" in self.attributes.get(name, ())

    def _name(self) -> str:
        return self._section.partition(",")[0].strip('"')

    def _label(self, name: str) -> None:
        ordinary = _ORDINARY_SECTION.match(self._name())
        within_function = name.startswith(".L") or name.isdigit()
        if ordinary and not (within_function and ordinary[1] in ("text", "gcc_except_table")):
            self._open.pop(self._name(), None)
        elif ordinary and name.startswith(".LLSDA") and name[6:].isdigit():
            # gcc may put the exception tables of all functions in one section.
            self._open.pop(self._name(), None)
        definition = self._append(f"{name}:")
        definition.labels.append(name)
        self.by_label[name] = definition

    def _append(self, line: str) -> _Definition:
        name = self._name()
        if (definition := self._open.get(name)) is None:
            ordinary = _ORDINARY_SECTION.match(name)
            definition = _Definition(ordinary[1] if ordinary else name, "comdat" in self._section)
            self._open[name] = definition
            self.definitions.append(definition)
        definition.lines += [*self._alignment, line]
        self._alignment = []
        return definition

    def is_global(self, name: str) -> bool:
        return not _EXPORTING.isdisjoint(self.attributes.get(name, ()))


class _Hasher:
    def __init__(self, listing: _Listing) -> None:
        self._listing = listing
        self._digests: dict[_Definition, bytes] = {}
        # The definitions that each one refers to, in order, and whether by a global name.
        self.references: dict[_Definition, list[tuple[_Definition, bool]]] = {}
        for definition in listing.definitions:
            self._digest(definition)

    def _digest(self, definition: _Definition) -> None:
        listing = self._listing
        references = self.references[definition] = []

        def masked(match: re.Match[str]) -> str:
            name = match[0]
            target = listing.by_label.get(name)
            is_global = listing.is_global(name)
            if target is not None and target is not definition:
                references.append((target, is_global))
            if target is None or is_global:
                return name + "".join(sorted(listing.attributes.get(name, ())))
            return f"<{target is definition} {places(target)[name]}>"

        known: dict[_Definition, dict[str, int]] = {}

        def places(target: _Definition) -> dict[str, int]:
            if target not in known:
                known[target] = {label: place for place, label in enumerate(target.labels)}
            return known[target]

        lines = (line if line.startswith(_TEXTS) else _WORD.sub(masked, line) for line in definition.lines)
        text = "\n".join((definition.section, *lines))
        self._digests[definition] = hashlib.blake2b(text.encode("latin-1"), digest_size=16).digest()

    def root(self, start: _Definition) -> bytes:
        """Numbering locals in the order met tells two variables from one that is used twice."""
        numbers = {start: 0}
        order = [start]
        hashed = hashlib.blake2b(digest_size=16)
        for definition in order:
            hashed.update(self._digests[definition])
            for target, is_global in self.references[definition]:
                if not is_global:
                    if target not in numbers:
                        numbers[target] = len(order)
                        order.append(target)
                    hashed.update(b"%d," % numbers[target])
        return hashed.digest()

    def reached(self, starts: Iterable[_Definition]) -> set[_Definition]:
        found = set(starts)
        pending = list(found)
        while pending:
            fresh = {target for target, _ in self.references[pending.pop()]} - found
            found |= fresh
            pending += fresh
        return found


def read_program(assembly: bytes) -> Program:
    listing = _Listing(assembly.decode("latin-1"))
    hasher = _Hasher(listing)
    roots = dict(_roots(listing))
    rooted = set(roots.values())
    unused = [each for each in listing.definitions if each not in rooted]
    from_unused = hasher.reached(set(unused) - hasher.reached(rooted))
    wanted = hasher.reached(each for each in rooted if not (each.mergeable and each in from_unused))
    startup = hasher.reached(each for name, each in roots.items() if name.startswith(STARTUP))
    return Program(
        roots={name: hasher.root(each) for name, each in roots.items()},
        idle=frozenset(name for name, each in roots.items() if each not in wanted),
        starts_other_code=any(_calls_out(each, listing) for each in startup),
    )


def _roots(listing: _Listing) -> Iterator[tuple[str, _Definition]]:
    unnamed = 0
    for definition in listing.definitions:
        yield from ((name, definition) for name in definition.labels if listing.is_global(name))
        if _STARTUP_SECTION.search(definition.section):
            yield f"{STARTUP} ({definition.section})", definition
        elif not _ORDINARY_SECTION.match(f".{definition.section}"):
            yield f"the section {definition.section}", definition
        elif not definition.labels:
            unnamed += 1
            yield f"top-level assembly {unnamed}", definition


def _calls_out(definition: _Definition, listing: _Listing) -> bool:
    callees = (call[1].partition("@")[0] for line in definition.lines if (call := _CALL.match(line)))
    return any(name not in listing.by_label and not _RUNTIME_SYMBOL.match(name) for name in callees)
