"""The files that use the team's headers although they are not the team's C or C++, and no unit reads them."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from buildimpact.fixes.project.ownership import Ownership
from buildimpact.model.paths import base_name, is_c_family, parent

# Grammars and interfaces, as for Bison, Flex, Ragel, re2c, SWIG and gperf.
_GENERATOR_ENDINGS = (".y", ".yy", ".ypp", ".l", ".ll", ".lpp", ".rl", ".re", ".i", ".gperf")
_INCLUDE = re.compile(rb'#[ \t]*(?:include|import)[ \t]*["<]([^">\n\0]+)')


def is_template(path: str) -> bool:
    """Whether a build would make C or C++ of the file, as it does of `parser.y` or `version.c.in`."""
    stem, ending = os.path.splitext(path)
    return ending in _GENERATOR_ENDINGS or (ending in (".in", ".cmake") and is_c_family(stem))


def other_users(ownership: Ownership, known: Collection[str], built: Collection[str]) -> Iterator[str]:
    """Third-party code and templates. `built` has the names of the generated files that units read."""
    own = {base_name(path) for path in known if not ownership.is_third_party(path)}
    made = {name.partition(".")[0] for name in built}
    for path in ownership.written.difference(known):
        if is_c_family(path) or (is_template(path) and base_name(path).partition(".")[0] not in made):
            for name in map(os.fsdecode, _INCLUDE.findall(Path(path).read_bytes())):
                beside = os.path.normpath(f"{parent(path)}/{name}")
                if base_name(name) in own and (beside in known or not os.path.exists(beside)):
                    yield path
                    break
