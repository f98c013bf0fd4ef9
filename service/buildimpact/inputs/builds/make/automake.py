"""The objects in the makefiles that automake generates, and those that libtool compiles."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from buildimpact.inputs.builds.build_folder import BuildFolder
from buildimpact.inputs.builds.make.syntax import Variables
from buildimpact.inputs.named_files import text_of
from buildimpact.lazy import cached_property
from buildimpact.model.paths import base_name, joined, parent
from buildimpact.sources.source import Member

_LIBTOOL_OBJECT = re.compile(r"^(?:non_)?pic_object='?([^'\n]+)", re.MULTILINE)
_LIBTOOL_KINDS = re.compile(
    r"^(?:build_(?:libtool|old)_libs|enable_(?:shared|static))='?(yes|no)\b", re.MULTILINE
)


class _Listed(NamedTuple):
    # The dependency files that a Makefile includes, and the objects, without endings, that `make` builds.
    included: set[str]
    objects: set[str]


class Automake:
    """A build folder's makefiles. Paths are relative to its home.

    Automake fills every dependency file with a placeholder, also for programs that `make` skips. With
    `subdir-objects`, an object lies beside its source, which may be outside its Makefile's folder.
    """

    def __init__(self, folder: BuildFolder) -> None:
        self._folder = folder

    @cached_property
    def _listed(self) -> dict[str, _Listed]:
        """By each Makefile's folder."""
        home, source = self._folder.home, self._folder.source
        names = (name for name in source if name.startswith(home) and base_name(name) == "Makefile")
        folders = {parent(name.removeprefix(home)): source[name] for name in names}
        return {own: listed for own, makefile in folders.items() if (listed := _read(makefile, own))}

    @cached_property
    def _includers(self) -> dict[str, list[str]]:
        includers: dict[str, list[str]] = {}
        for own, listed in self._listed.items():
            for path in listed.included:
                includers.setdefault(path, []).append(own)
        return includers

    def folders_including(self, place: str) -> list[str]:
        return self._includers.get(place, [])

    def is_stale(self, place: str) -> bool:
        """Whether the Makefile that would include this dependency file no longer does."""
        return place not in self._includers and any(each in self._listed for each in _folders_above(place))

    def is_wanted(self, place: str, object_stem: str) -> bool:
        """Whether `make` builds the object. Without its Makefile, it is taken to."""
        folders = self.folders_including(place)
        return not folders or any(object_stem in self._listed[each].objects for each in folders)

    def compiles_twice(self, libtool_object: str) -> bool:
        """Whether libtool compiled this .lo both with and without PIC."""
        if member := self._folder.get(libtool_object):
            return len(set(_LIBTOOL_OBJECT.findall(text_of(member))) - {"none"}) > 1
        return self._builds_both_kinds

    @cached_property
    def _builds_both_kinds(self) -> bool:
        member = self._folder.get("libtool") or self._folder.get("config.status")
        return member is not None and _LIBTOOL_KINDS.findall(text_of(member))[:2] == ["yes", "yes"]


def _folders_above(path: str) -> Iterator[str]:
    while path := parent(path):
        yield path
    yield ""


def _read(makefile: Member, folder: str) -> _Listed | None:
    text = text_of(makefile)
    variables = Variables(text)
    if "DEPDIR" not in variables.values:
        return None
    included = re.findall(r"^include (\S+\.Pl?o)\b", text, re.MULTILINE)
    products = variables.expand("$(PROGRAMS) $(LIBRARIES) $(LTLIBRARIES)").split()
    suffix = variables.values.get("EXEEXT", "")
    names = (re.sub(r"[^\w@]", "_", product.removesuffix(suffix)) for product in products)
    objects = (word for name in names for word in variables.expand(f"$({name}_OBJECTS)").split())
    return _Listed(
        {joined(folder, variables.expand(name)) for name in included},
        {joined(folder, name).rpartition(".")[0] for name in objects},
    )
