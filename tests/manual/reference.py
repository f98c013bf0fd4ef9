"""Write docs/commands.md from the commands' own help. `make docs` runs this."""

import inspect
import re
import textwrap
from pathlib import Path

import click

from buildimpact.cli import buildimpact

PAGE = Path(__file__).parents[2] / "docs/commands.md"
_INTRODUCTION = """\
# Commands

<!-- `make docs` writes this page from the help texts in service/buildimpact/cli. Edit those, not this. -->

`buildimpact COMMAND --help` prints the same text. The [glossary](glossary.md) explains the terms.
Results go to stdout, and progress and warnings to stderr. The exit status is 0 for an answer, 1 if a
budget is exceeded, and 2 if there is no answer."""
# A flag that this many commands have, with the same meaning, is described once.
_SHARED_BY = 4


def commands(parent=None):
    """A context for each command that can be run, in the order of `--help`."""
    parent = parent or click.Context(buildimpact, info_name="buildimpact")
    for name in parent.command.list_commands(parent):
        context = click.Context(parent.command.get_command(parent, name), parent, name)
        yield from commands(context) if isinstance(context.command, click.Group) else [context]


def options(context):
    return [each for each in context.command.params if isinstance(each, click.Option)]


def reference():
    every = list(commands())
    rows = {context: [_row(each, context) for each in options(context)] for context in every}
    listed = [row for each in rows.values() for row in each]
    shared = [row for row in dict.fromkeys(listed) if listed.count(row) >= _SHARED_BY]
    parts = [_INTRODUCTION, _table("Command", map(_summary, every))]
    for context, flags in rows.items():
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        parts += [f"## {_name(context)}", f"```text\n{usage}\n```", *_paragraphs(context.command.help)]
        if own := [row for row in flags if row not in shared]:
            parts.append(_table("Flag", own))
        if names := [row[0].split()[0].strip("`") for row in flags if row in shared]:
            quoted = ", ".join(f"`{name}`" for name in names)
            parts.append(_wrapped(f"It also takes these [shared flags](#shared-flags): {quoted}."))
    return "\n\n".join([*parts, "## Shared flags", _table("Flag", shared)]) + "\n"


def _name(context):
    return context.command_path.removeprefix("buildimpact ")


def _summary(context):
    name = _name(context)
    return f"[`{name}`](#{name.replace(' ', '-')})", _markdown(context.command.get_short_help_str(200))


def _row(option, context):
    spelling, meaning = option.get_help_record(context)
    return f"`{spelling}`", _markdown(meaning.replace("  ", " "))


def _paragraphs(help_text):
    for paragraph in inspect.cleandoc(help_text).split("\n\n"):
        if examples := paragraph.partition("\b\nExamples:\n")[2]:
            yield f"```sh\n{textwrap.dedent(examples)}\n```"
        else:
            yield _wrapped(_markdown(paragraph))


def _markdown(text):
    """Flags and names such as <regex> become code, where they are not code already."""
    return re.sub(r"`[^`]*`|(?<![\w-])--[a-z-]+|<\w+>", lambda found: f"`{found[0].strip('`')}`", text)


def _wrapped(text):
    return textwrap.fill(text, 120, break_on_hyphens=False)


def _table(title, rows):
    cells = [(title, "Meaning"), ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
