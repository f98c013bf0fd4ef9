"""A project's directives, reduced to those that can decide an include.

Few files hold any. A unit's walk enters only the files that lead to one that it has not read yet.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

from buildimpact.inputs.scan.conditions.directives import (
    Block,
    Branch,
    Choice,
    Definition,
    Directives,
    Inclusion,
    with_conditions,
)
from buildimpact.inputs.scan.conditions.expressions import NAME, Evaluator, Macro
from buildimpact.inputs.scan.conditions.outside import is_platform_macro, library_macros
from buildimpact.inputs.scan.conditions.predefined import Predefined
from buildimpact.model.closure import components, reached_from

# For an includer and a spelling, the project's files that it leads to in any unit.
Targets = Callable[[str, str], Sequence[str]]


class Program:
    """`commands` holds the macros that each distinct command starts with. `system_macros` names those that
    the system's headers define, if these could be read."""

    def __init__(
        self,
        files: Mapping[str, Directives],
        targets: Targets,
        commands: Collection[Predefined],
        system_macros: Collection[str] | None = None,
    ) -> None:
        items = {path: list(with_conditions(file.block)) for path, file in files.items()}
        unusual = _unusual_guards(files, items.values(), commands)
        self.macros = deciding_macros(items.values(), unusual, commands)
        self.evaluate = Evaluator()
        self.unknown = {
            name
            for name in self.macros
            if name in (system_macros or ())
            or (is_platform_macro(name) and (system_macros is None or name.startswith("_")))
        }
        self.outside_macros = cache(
            lambda spelling: library_macros(spelling, self.macros) if system_macros is None else ()
        )
        self.files = {path: self._reduced(file, file.guard in unusual) for path, file in files.items()}

        includes: dict[str, list[str]] = {}
        deciding = set()
        for path, file in self.files.items():
            spellings = [each.spelling for each, _ in items[path] if isinstance(each, Inclusion)]
            found = [targets(path, spelling) for spelling in spellings]
            includes[path] = [target for each in found for target in each]
            if not all(isinstance(each, Inclusion) for each in file.block) or any(
                self.outside_macros(spelling)
                for spelling, each in zip(spellings, found, strict=True)
                if not each
            ):
                deciding.add(path)
        # A file whose text is not at hand may define anything.
        deciding.update(target for each in includes.values() for target in each if target not in files)
        self.bits = {path: 1 << number for number, path in enumerate(sorted(deciding))}
        # For each file, the bits of the deciding files that it may lead to, its own among them.
        self.leads_to: dict[str, int] = {}
        for group in reversed(components(includes, includes)):
            reached = 0
            for path in group:
                reached |= self.bits.get(path, 0)
                for target in includes.get(path, ()):
                    reached |= self.leads_to.get(target, 0)
            self.leads_to.update(dict.fromkeys(group, reached))

    def conditional_places(self, path: str) -> list[int]:
        """The places of the file's includes that some condition can hide."""
        found = with_conditions(self.files[path].block) if path in self.bits and path in self.files else ()
        return [each.place for each, conditions in found if conditions and isinstance(each, Inclusion)]

    def _reduced(self, file: Directives, guard_is_condition: bool) -> Directives:
        if file.guard is None:
            return file._replace(block=_reduced(file.block, self.macros))
        block = _reduced([Definition(file.guard, Macro("")), *file.block], self.macros)
        if guard_is_condition:
            return Directives([Choice([Branch(f"!defined {file.guard}", block)])])
        return Directives(block, read_once=True)


_Items = Iterable[Sequence[tuple[Inclusion | Definition, tuple[str, ...]]]]


def _unusual_guards(
    files: Mapping[str, Directives], items: _Items, commands: Iterable[Predefined]
) -> set[str]:
    """The include guards that something other than their own file sets, so that they may hide its text."""
    guards = Counter(file.guard for file in files.values() if file.guard)
    defined = {each.name for file in items for each, _ in file if isinstance(each, Definition)}
    defined.update(*commands)
    return {guard for guard, count in guards.items() if count > 1 or guard in defined}


def deciding_macros(
    items: _Items, tested: Iterable[str] = (), commands: Iterable[Predefined] = ()
) -> set[str]:
    """The macros that some include depends on, directly or through others."""
    texts = set(tested)
    behind: dict[str, set[str]] = {}
    for file in items:
        for each, conditions in file:
            if isinstance(each, Inclusion):
                texts.update(conditions)
            else:
                behind.setdefault(each.name, set()).update(conditions, each.macro[:1] if each.macro else ())
    for command in commands:
        for name, macro in command.items():
            behind.setdefault(name, set()).update(macro[:1] if macro else ())
    names = NAME.findall(" ".join(texts))
    return reached_from(names, lambda name: NAME.findall(" ".join(behind.get(name, ())))) - {"defined"}


def _reduced(block: Block, macros: Collection[str]) -> Block:
    """Only the includes, the definitions of `macros`, and the conditions around those."""
    kept: Block = []
    for each in block:
        if isinstance(each, Choice):
            branches = [Branch(condition, _reduced(inner, macros)) for condition, inner in each.branches]
            while branches and not branches[-1].block:
                branches.pop()
            if branches:
                kept.append(Choice(branches))
        elif isinstance(each, Inclusion) or each.name in macros:
            kept.append(each)
    return kept
