"""What a compiler says that a unit reads, when it is asked without compiling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from buildimpact.toolchain.compile_command import CompileCommand


@dataclass(frozen=True, slots=True)
class FilesRead:
    # Absolute, but not cleaned: `link/..` can be folded only once links are resolved.
    files: Sequence[str] = ()
    # Includes that lead to no file, as they are written. What those would read is unknown.
    missing: Sequence[str] = ()
    # Why the compiler gave no answer.
    error: str | None = None


# Answers a build's commands, in their order. It is also given the build folder, which names its cache.
Preprocessor = Callable[[Sequence[CompileCommand], str], Sequence[FilesRead]]
