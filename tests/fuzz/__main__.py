"""Fuzz the readers with atheris: python -m tests.fuzz FOLDER [TARGET]... [-libfuzzer_flag=VALUE]...

Each target's corpus and findings go below FOLDER. Add a finding to test_findings.py once it is fixed.
"""

import contextlib
import importlib
import os
import sys
from pathlib import Path

import atheris

from buildimpact.errors import BuildImpactError

# Later flags override these.
BOUNDS = ("-max_total_time=20", "-max_len=4096", "-timeout=10", "-rss_limit_mb=1024")
# The readers import these only when they first read.
LAZY_MODULES = ("builds.reader", "doxygen.assembly", "doxygen.format_choice")


def fuzz(target, folder, flags):
    """Ends the process, as libFuzzer does."""

    def attempt(data):
        with contextlib.suppress(BuildImpactError):
            target.run(data)

    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={folder}/", *BOUNDS, *flags], attempt)
    atheris.Fuzz()


def main(arguments):
    flags = [each for each in arguments if each.startswith("-")]
    if len(flags) == len(arguments):
        return __doc__
    folder, *names = (each for each in arguments if each not in flags)
    with atheris.instrument_imports(include=["buildimpact"]):
        from tests.fuzz.targets import TARGETS

        for name in LAZY_MODULES:
            importlib.import_module(f"buildimpact.inputs.{name}")
    failed = False
    for name in names or TARGETS:
        target = TARGETS[name]
        # Instrumenting takes longer than a short run, so the targets share it.
        if not (child := os.fork()):
            fuzz(target, Path(folder, name), flags)
        status = os.waitpid(child, 0)[1]
        print(name, "failed" if status else "passed", flush=True)
        failed |= bool(status)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
