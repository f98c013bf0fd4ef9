"""Ask compilers what each unit reads, without building. This runs the input's command lines.

Only the command line imports this package. It hands `preprocess` to the readers, which cannot run anything.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from buildimpact.inputs.preprocess.cache import AnswerCache
from buildimpact.inputs.preprocess.compilers import ask_compiler
from buildimpact.inputs.preprocess.scan_deps import ask_scanners
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.files_read import FilesRead
from buildimpact.toolchain.running import Runner

Answer = tuple[CompileCommand, FilesRead]
# Passes the answers on as they come, given how many there will be.
Progress = Callable[[Iterable[Answer], int], Iterable[Answer]]


def preprocess(commands: Sequence[CompileCommand], build_dir: str, progress: Progress) -> list[FilesRead]:
    """What each command reads. An earlier run's answers are kept wherever they still hold."""
    cache = AnswerCache(build_dir, commands)
    answers = cache.valid_answers()
    if waiting := [command for command in dict.fromkeys(commands) if command not in answers]:
        with Runner() as runner:
            answers.update(progress(_ask(waiting, runner), len(waiting)))
    cache.save(answers)
    return [answers[command] for command in commands]


def _ask(commands: Sequence[CompileCommand], runner: Runner) -> Iterator[Answer]:
    scanned = set()
    for command, read in ask_scanners(commands, runner):
        scanned.add(command)
        yield command, read
    rest = (command for command in commands if command not in scanned)
    yield from runner.map(lambda command: ask_compiler(command, runner), rest)
