"""A compile_commands.json that holds only some of a build's units."""

import codecs
from collections.abc import Collection
from typing import Any

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs.builds.discovery import configured_folders
from buildimpact.inputs.compile_database import DATABASE_NAME, is_compilation
from buildimpact.inputs.layout import Layout
from buildimpact.inputs.named_files import NamedFiles
from buildimpact.inputs.pipeline import InputRequest, LocalInput
from buildimpact.inputs.source_tree import is_source_tree
from buildimpact.model.paths import base_name, joined
from buildimpact.sources.combined import open_paths
from buildimpact.sources.source import file_member
from buildimpact.toolchain.command_line import CommandParser

_HINT = "Configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or name the database with --units."


def partial_database(
    request: InputRequest, local: LocalInput, keys: Collection[str]
) -> tuple[bytes, str | None]:
    """The input's own entries for the units of these keys, unchanged, and the file that they came from."""
    inputs = [path / DATABASE_NAME if is_source_tree(path) else path for path in request.inputs]
    inputs = [path for path in inputs if path.exists()]
    with open_paths(inputs, request.limits) as source:
        given = request.units if request.units and request.units.suffix == ".json" else None
        member = file_member(str(given)) if given else configured_folders(source)[0].find(DATABASE_NAME)
        if member is None:
            raise InputError(f"the input holds no {DATABASE_NAME}", hint=_HINT)
        try:
            entries = msgspec.json.decode(
                member.read().removeprefix(codecs.BOM_UTF8), type=list[dict[str, Any]]
            )
            parser = CommandParser(NamedFiles(source, local=True).text)
            choice = _Choice(local, set(keys), parser)
            kept = list(filter(choice.keeps, entries))
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{member.label}: not a compilation database ({error})", hint=_HINT) from error
        return msgspec.json.format(msgspec.json.encode(kept)) + b"\n", member.path


class _Choice:
    def __init__(self, local: LocalInput, keys: set[str], parser: CommandParser) -> None:
        snapshot = local.snapshot
        self._keys, self._known, self._parser = keys, snapshot.positions, parser
        self._names = {base_name(unit.source) for unit in snapshot.units if unit.key in keys}
        self._sources = {unit.source for unit in snapshot.units}
        self._chosen_sources = {unit.source for unit in snapshot.units if unit.key in keys}
        self._layout = Layout(local.root, local.build_dir)

    def keeps(self, entry: dict[str, Any]) -> bool:
        """An entry is told by its output, else by its source, else by that source's name alone."""
        directory, source = entry.get("directory"), entry["file"]
        _, output = self._parser.parse(entry.get("arguments") or entry.get("command", ""), directory, source)
        if output and (key := self._layout.key(output)) in self._known:
            return key in self._keys
        if (path := self._layout.relative(joined(directory, source))) in self._sources:
            return path in self._chosen_sources
        return base_name(path) in self._names and is_compilation(path, output)
