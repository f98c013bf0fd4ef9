"""`buildimpact precompile`"""

import os
from dataclasses import replace
from pathlib import Path

import click

from buildimpact.cli.options import input_flags, open_and_say, output_flags, say, show, window_flag
from buildimpact.cli.progress import StatusLine
from buildimpact.errors import InputError
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.inputs.source_tree import is_source_tree
from buildimpact.render.formats import Format
from buildimpact.render.precompile import render_precompile


@click.command()
@input_flags
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the advice to this file. For CMake, include() it at the end of the top CMakeLists.txt.",
)
@click.option("--measure", is_flag=True, help="Check the advice by compiling in a temporary folder.")
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="With --measure, run N compilers at a time."
)
@window_flag
@output_flags
def precompile(
    request: InputRequest,
    output: Path | None,
    measure: bool,
    jobs: int | None,
    window: int,
    form: Format,
    limit: int,
) -> None:
    """Choose the headers that each target should precompile.

    INPUT is a build folder. If you give the folders of several configurations, the advice is for the first,
    and holds only headers that the others read too.

    \b
    Examples:
      buildimpact precompile build/ --output precompiled.cmake
    """
    # `--help` imports every command, and must not wait for these.
    from buildimpact.inputs.local_commands import local_build
    from buildimpact.workflows.local import precompile as precompile_locally

    if output and not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"cannot write {output}", hint="Give --output a file in a folder that exists.")
    builds = [path for path in dict.fromkeys(request.inputs) if path.is_dir() and not is_source_tree(path)]
    beside = [path for path in request.inputs if path not in builds]
    inputs = [[*beside, each] for each in builds] or [beside]
    local, *others = (open_and_say(replace(request, inputs=each)) for each in inputs)
    report, advised = precompile_locally.advise_locally(local, [each.snapshot for each in others], window)
    if measure and report.script:
        build = local_build((builds or beside)[0], request.limits, request.root, optional=True)
        with StatusLine() as status:
            report = precompile_locally.measure(
                report,
                advised,
                local,
                build,
                jobs,
                lambda done, total: status.show("Compiling", done, total, "with and without"),
            )
    show(render_precompile(report, form, limit), report.warnings)
    cmake = report.build_system == "cmake"
    if output:
        output.write_text(report.script, encoding="utf-8")
        step = " Add include() of it at the end of the top CMakeLists.txt." if cmake else ""
        say(f"Wrote {output}.{step}" if report.script else f"Wrote {output}, which is empty.")
    elif report.script and cmake:
        say("Pass --output FILE for a script that the top CMakeLists.txt can include().")
    elif report.script and form == "text":
        show(f"\n{report.script}")
