"""The files that no unit reads and that are not the team's C or C++, but that an edit may still break."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.text.standard_names import STANDARD_HEADERS
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import base_name, is_c_family, parent

# Grammars and interfaces, as for Bison, Flex, Ragel, re2c, SWIG and gperf.
_GENERATOR_ENDINGS = (".y", ".yy", ".ypp", ".l", ".ll", ".lpp", ".rl", ".re", ".i", ".gperf")
_INCLUDE = re.compile(rb'#[ \t]*(?:include|import)[ \t]*["<]([^">\n\0]+)')


def is_template(path: str) -> bool:
    """Whether a build would make C or C++ of the file, as it does of `parser.y` or `version.c.in`."""
    stem, ending = os.path.splitext(path)
    return ending in _GENERATOR_ENDINGS or (ending in (".in", ".cmake") and is_c_family(stem))


def other_users(ownership: Ownership, known: Collection[str], built: Collection[str]) -> set[str]:
    """Third-party code and templates that include the team's headers, and the headers that those include.

    `built` has the names of the generated files that units read.
    """
    own = [path for path in known if not ownership.is_third_party(path)]
    own_names = set(map(base_name, own))
    made = {name.partition(".")[0] for name in built}
    unread = defaultdict(list)
    for path in ownership.written.difference(known):
        if is_c_family(path) or (is_template(path) and base_name(path).partition(".")[0] not in made):
            unread[base_name(path)].append(path)

    def leads_to_own(path: str, name: str) -> bool:
        beside = os.path.normpath(f"{parent(path)}/{name}")
        return base_name(name) in own_names and (beside in known or not os.path.exists(beside))

    def unread_headers(path: str) -> Iterator[str]:
        """These may rely on what the team's headers define before them."""
        for name in _included(path):
            ending = "/" + name.rpartition("../")[2]
            if f"<{name}>" not in STANDARD_HEADERS:
                yield from (each for each in unread.get(base_name(name), ()) if each.endswith(ending))

    paths = (path for namesakes in unread.values() for path in namesakes)
    users = [path for path in paths if any(leads_to_own(path, name) for name in _included(path))]
    return reached_from([*own, *users] if unread else (), unread_headers).difference(known)


def _included(path: str) -> Iterator[str]:
    return map(os.fsdecode, _INCLUDE.findall(Path(path).read_bytes()))
