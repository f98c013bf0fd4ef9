"""The objects in the makefiles that automake generates."""

import re

from buildimpact.inputs.builds.make.syntax import Variables
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import joined
from buildimpact.sources.source import Member


def automake_objects(makefile: Member) -> tuple[set[str], set[str]] | None:
    """The dependency files that a Makefile includes, and the objects, without endings, that `make` builds."""
    text = text_of(makefile)
    variables = Variables(text)
    if "DEPDIR" not in variables.values:
        return None
    included = re.findall(r"^include (\S+\.Pl?o)\b", text, re.MULTILINE)
    products = variables.expand("$(PROGRAMS) $(LIBRARIES) $(LTLIBRARIES)").split()
    suffix = variables.values.get("EXEEXT", "")
    names = (re.sub(r"[^\w@]", "_", product.removesuffix(suffix)) for product in products)
    objects = (word for name in names for word in variables.expand(f"$({name}_OBJECTS)").split())
    return (
        {joined(None, variables.expand(name)) for name in included},
        {joined(None, name).rpartition(".")[0] for name in objects},
    )
