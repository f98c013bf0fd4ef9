"""The questions about a stored commit that may take long, and so are answered in the background.

To add one, list it in `LONG_QUESTIONS`. A route then calls `jobs.answer` and a page `Background.ask`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec

from buildimpact.render.cuts import render_cuts, render_effect, render_files_to_check
from buildimpact.render.formats import Format
from buildimpact.render.precompile import render_precompile
from buildimpact.render.system_headers import render_system_headers
from buildimpact.workflows.cuts import best_cuts
from buildimpact.workflows.files_to_check import files_to_check
from buildimpact.workflows.precompile import what_to_precompile
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.subject import StoredSubject
from buildimpact.workflows.system_headers import costliest_system_headers
from buildimpact.workflows.what_if import joint_effect

# The cuts of a snapshot with this many pairs take a few tenths of a second, less than starting a helper.
_MOST_PAIRS_IN_A_REQUEST = 200_000


@dataclass(frozen=True)
class LongQuestion:
    # Takes a subject, then options. The options and the answer travel as JSON, by their annotations.
    workflow: Callable[..., Any]
    render: Callable[[Any, Format], str]
    # How much work it is with these options, where 1 is about as much as ranking all cuts once.
    effort: Callable[[Mapping[str, Any]], float] = lambda _options: 1

    @property
    def answer_type(self) -> Any:
        return get_type_hints(self.workflow)["return"]


# Stored jobs hold these names, and those of the workflows' parameters.
LONG_QUESTIONS = {
    "cuts": LongQuestion(best_cuts, render_cuts, lambda options: 1 + options.get("plan", 0)),
    "what-if": LongQuestion(joint_effect, render_effect),
    "precompile": LongQuestion(what_to_precompile, render_precompile),
    "files-to-check": LongQuestion(files_to_check, render_files_to_check),
    "system-headers": LongQuestion(costliest_system_headers, render_system_headers, lambda _options: 20),
}


class QuestionTask(msgspec.Struct, frozen=True, kw_only=True):
    project: str
    variant: str
    commit: str
    # A key of `LONG_QUESTIONS`.
    kind: str
    options: dict[str, Any]
    # The format in which a job's result is rendered when it is polled.
    form: Format = "json"

    @property
    def question(self) -> LongQuestion:
        return LONG_QUESTIONS[self.kind]


def question_task(
    subject: StoredSubject, workflow: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> QuestionTask:
    """The task that stands for `workflow(subject, *arguments, **options)`."""
    [kind] = (name for name, each in LONG_QUESTIONS.items() if each.workflow is workflow)
    _subject, *named = inspect.signature(workflow).bind(subject, *arguments, **options).arguments.items()
    stored = subject.stored
    return QuestionTask(
        project=stored.project,
        variant=stored.variant,
        commit=stored.commit.id,
        kind=kind,
        options=msgspec.to_builtins(dict(named)),
    )


def is_long(subject: StoredSubject, task: QuestionTask) -> bool:
    figures = subject.stored.figures
    pairs = figures.total_pairs if figures else subject.snapshot.total_pairs
    return pairs * task.question.effort(task.options) > _MOST_PAIRS_IN_A_REQUEST


def answer_question(catalog: Catalog, task: QuestionTask) -> Any:
    workflow = task.question.workflow
    types = get_type_hints(workflow)
    options = {name: msgspec.convert(value, types[name]) for name, value in task.options.items()}

    def answer() -> Any:
        return workflow(StoredSubject(catalog, task.project, task.variant, task.commit), **options)

    return catalog.despite_deletions(task.project, task.variant, answer)
