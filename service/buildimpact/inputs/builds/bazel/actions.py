"""A build's actions, from `bazel aquery --output=jsonproto` or from the parameter files of its links."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs.builds.bazel.places import label_of, plain_label
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import base_name
from buildimpact.sources.source import Member

AQUERY = "bazel aquery --output=jsonproto 'deps(//...)' > actions.json"
COMPILING = ("CppCompile", "ObjcCompile")

_PARAMETERS = re.compile(r"(.+)-\d+\.params")
_LIBRARY = re.compile(r"\.(?:pic\.)?(?:a|lo|so|dylib)$")
# `_solib_k8/libgeo_Slibgeo.so` is a link to `geo/libgeo.so`.
_SHARED_LIBRARY = re.compile(r"(?:-l|bazel-out/.*/_solib_[^/]+/lib)([^/]+?)(?:\.(?:if)?so)?")
_ESCAPES = {"_S": "/", "_U": "_", "_D": "."}


class Action(NamedTuple):
    """Paths start at the execution root."""

    mnemonic: str
    label: str | None
    outputs: list[str]
    # Empty for a compilation with a depfile, which tells which of the declared headers count.
    inputs: list[str]
    arguments: list[str]


class _Named(msgspec.Struct, rename="camel"):
    """A target, or the last part of a path."""

    id: int
    label: str = ""
    parent_id: int = 0


class _Artifact(msgspec.Struct, rename="camel"):
    id: int
    path_fragment_id: int


class _FileSet(msgspec.Struct, rename="camel"):
    id: int
    direct_artifact_ids: list[int] = []
    transitive_dep_set_ids: list[int] = []


class _Action(msgspec.Struct, rename="camel"):
    mnemonic: str = ""
    target_id: int = 0
    arguments: list[str] = []
    input_dep_set_ids: list[int] = []
    output_ids: list[int] = []


class _Graph(msgspec.Struct, rename="camel"):
    actions: list[_Action]
    artifacts: list[_Artifact]
    path_fragments: list[_Named]
    targets: list[_Named]
    dep_set_of_files: list[_FileSet] = []


def starts_like_aquery(head: str) -> bool:
    return re.match(
        r'\s*\{\s*"(?:artifacts|actions|targets|ruleClasses)"\s*:\s*\[', head
    ) is not None and any(key in head for key in ('"pathFragmentId"', '"actionKey"', '"ruleClassId"'))


def queried_actions(member: Member, longest_path: int) -> list[Action]:
    try:
        return list(_actions(msgspec.json.decode(text_of(member), type=_Graph), longest_path))
    except (msgspec.DecodeError, RecursionError, KeyError) as error:
        raise InputError(
            f"{member.label}: not readable as the output of bazel aquery ({error})",
            hint=f"It may be cut off. Write it again: {AQUERY}",
        ) from error


def _actions(graph: _Graph, longest_path: int) -> Iterator[Action]:
    fragments = {each.id: each for each in graph.path_fragments}
    labels = {each.id: plain_label(each.label) for each in graph.targets}
    sets = {each.id: each for each in graph.dep_set_of_files}

    def path(fragment: _Named) -> str:
        spelled = fragment.label
        while fragment.parent_id:
            fragment = fragments[fragment.parent_id]
            if len(spelled := f"{fragment.label}/{spelled}") > longest_path:
                raise msgspec.DecodeError("a path is too long")
        return spelled

    paths = {each.id: path(fragments[each.path_fragment_id]) for each in graph.artifacts}

    def files(set_ids: list[int]) -> list[str]:
        seen, pending = set(set_ids), list(set_ids)
        found: dict[int, None] = {}
        while pending:
            own = sets[pending.pop()]
            found |= dict.fromkeys(own.direct_artifact_ids)
            pending += (each for each in own.transitive_dep_set_ids if each not in seen)
            seen.update(own.transitive_dep_set_ids)
        return [paths[each] for each in found]

    for each in graph.actions:
        if outputs := [paths[output] for output in each.output_ids]:
            has_depfile = each.mnemonic in COMPILING and any(path.endswith(".d") for path in outputs)
            inputs = [] if has_depfile else files(each.input_dep_set_ids)
            yield Action(each.mnemonic, labels.get(each.target_id), outputs, inputs, each.arguments)


def linking_actions(files: Mapping[str, Member]) -> Iterator[Action]:
    """The links whose parameters Bazel kept, in `OUTPUT-2.params`: one argument a line."""
    links = {match[1]: member for name, member in files.items() if (match := _PARAMETERS.fullmatch(name))}
    for output, member in links.items():
        words = [line.strip("'") for line in text_of(member).split("\n")]
        inputs = [word for word in words if word != output and word.startswith("bazel-out/")]
        inputs += (path for path in _shared_libraries(words, output) if path in links)
        if objects := [path for path in inputs if path.endswith(".o")]:
            yield Action("CppLink", _link_label(output, objects), [output], inputs, [])


def _shared_libraries(words: Iterable[str], output: str) -> Iterator[str]:
    folder = output.partition("/bin/")[0]
    for match in filter(None, map(_SHARED_LIBRARY.fullmatch, words)):
        yield f"{folder}/bin/{re.sub('_[SUD]', lambda escape: _ESCAPES[escape[0]], match[1])}.so"


def _link_label(output: str, objects: list[str]) -> str | None:
    """Only an object's place tells where the package ends and the target's name begins."""
    name = base_name(output)
    names = (name, _LIBRARY.sub("", name).removeprefix("lib"))
    labels = filter(None, map(label_of, objects))
    return next((each for each in labels if re.split("[:/]", each)[-1] in names), None) or label_of(output)
