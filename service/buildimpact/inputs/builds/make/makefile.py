"""The rules of a makefile that a person, automake or qmake wrote, as far as they can be read without Make.

Every branch of a conditional counts, and no function is evaluated.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from buildimpact.inputs.builds.make.syntax import Variables, split_names, stem_of, unfolded
from buildimpact.model.paths import base_name, below, joined, parent

_INCLUDE = re.compile(r"^ *[-s]?include +([^#\n]+)", re.MULTILINE)
# Not depfiles, which are included too.
_INCLUDED_NAME = re.compile(r"\.(?:mk|mak|make|inc|rules)$|[Mm]akefile")
_VPATH_DIRECTIVE = re.compile(r"^vpath +\S+ +([^#\n]+)", re.MULTILINE)
_REFERENCE = r"\$\((?:[^()]|\([^()]*+\))*+\)|\$\{[^{}]*+\}"
# Targets, prerequisites and a recipe on the same line. A colon inside `$(A:.c=.o)` ends nothing.
_RULE = re.compile(rf"((?:{_REFERENCE}|[^:=#])++)::?(?![:=])((?:{_REFERENCE}|[^;=#])*+)(?:;(.*)|#.*)?")
_SUFFIX_RULE = re.compile(r"(\.\w+)(\.\w+)")
_MAX_INCLUDES = 64
_MAX_FOLDERS = 256
# Variables, and rules of many targets, can blow a small text up. Past this many names, no rule is followed.
_MAX_NAMES = 5_000_000


@dataclass
class Rule:
    """Names are as written, with variables replaced."""

    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)

    @property
    def is_understood(self) -> bool:
        return not any("$" in name or "*" in name for name in self.prerequisites)


class Makefile:
    """`text_at` and `exists` take an absolute path. The first gives None for a file that is not there."""

    def __init__(
        self, text: str, directory: str, text_at: Callable[[str], str | None], exists: Callable[[str], bool]
    ) -> None:
        self.directory, self._exists = directory, exists
        text = "\n".join([*(text_at(joined(directory, name)) or "" for name in _included(text)), text])
        self.variables = Variables(text)
        self.runs_other_makefiles = "$(MAKE)" in text or "${MAKE}" in text
        searched = self.variables.expand(" ".join(["$(VPATH)", *_VPATH_DIRECTIVE.findall(text)]))
        self._search = list(dict.fromkeys(["", *re.split(r"[:\s]+", searched.strip())]))[:_MAX_FOLDERS]
        # By their targets' absolute paths.
        self.explicit: dict[str, Rule] = defaultdict(Rule)
        self._patterns: list[tuple[str, Rule]] = []
        for targets, rule in self._rules(unfolded(text)):
            for target in targets:
                self._add(target, rule)

    def _rules(self, text: str) -> list[tuple[list[str], Rule]]:
        found: list[tuple[list[str], Rule]] = []
        names = 0
        for line in text.split("\n"):
            if line.startswith("\t"):
                if found:
                    found[-1][1].recipe.append(line[1:])
            elif ":" in line and (match := _RULE.fullmatch(line)):
                left, right = (self.variables.expand(each).partition("|")[0] for each in match.group(1, 2))
                targets, prerequisites = split_names(left.rstrip("& ")), split_names(right)
                names += (len(targets) + 1) * (len(prerequisites) + 1) + (len(left) + len(right)) // 64
                if names > _MAX_NAMES:
                    return []
                found.append((targets, Rule(prerequisites, [] if match[3] is None else [match[3].strip()])))
        return found

    def _add(self, target: str, rule: Rule) -> None:
        prerequisites = rule.prerequisites
        if (suffixes := _SUFFIX_RULE.fullmatch(target)) and not prerequisites:
            self._patterns.append(("%" + suffixes[2], Rule(["%" + suffixes[1]], rule.recipe)))
        elif "%" in target:
            self._patterns += [(target, rule)] if prerequisites else []
        else:
            # A static pattern rule: `a.o b.o: %.o: %.c`.
            if prerequisites and "%" in prerequisites[0] and prerequisites[0].endswith(":"):
                stem = stem_of(prerequisites[0][:-1], target) or ""
                prerequisites = [name.replace("%", stem, 1) for name in prerequisites[1:]]
            own = self.explicit[joined(self.directory, target)]
            own.prerequisites += prerequisites
            own.recipe = rule.recipe or own.recipe

    def rule_for(self, path: str) -> Rule | None:
        """The file's own rule, with the first pattern rule that applies if it has no recipe."""
        own = self.explicit.get(path)
        name = self._name_of(path)
        for pattern, rule in self._patterns if name and not (own and own.recipe) else ():
            # A pattern without a folder matches the file's name in any folder.
            folder, file = ("", name or "") if "/" in pattern else (parent(name or ""), base_name(name or ""))
            if (stem := stem_of(pattern, file)) is not None:
                needed = [
                    joined(folder, each.replace("%", stem, 1)) if "%" in each else each
                    for each in rule.prerequisites
                ]
                if all(self._is_there(each) for each in needed):
                    return Rule(needed + (own.prerequisites if own else []), rule.recipe)
        return own

    def path_of(self, name: str) -> str:
        """Where Make finds a prerequisite: in its own folder, else along VPATH."""
        paths = [joined(joined(self.directory, folder or "."), name) for folder in self._search]
        if paths[0] in self.explicit or len(set(paths)) == 1:
            return paths[0]
        return next(filter(self._exists, paths), paths[0])

    def _is_there(self, name: str) -> bool:
        return (path := self.path_of(name)) in self.explicit or self._exists(path)

    def _name_of(self, path: str) -> str | None:
        names = (below(joined(self.directory, folder or "."), path) for folder in self._search)
        return next(filter(None, names), None)


def _included(text: str) -> list[str]:
    names = Variables(text).expand(" ".join(_INCLUDE.findall(text))).split()
    return list(filter(_INCLUDED_NAME.search, dict.fromkeys(names)))[:_MAX_INCLUDES]
