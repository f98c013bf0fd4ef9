"""A few of the random projects that benchmarks/differential.py builds by the hundred."""

import pytest

from tests.support.differential import TOOLS, edits
from tests.support.random_projects import FEATURES, random_project

SEEDS = (0, 2, 3)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_edit_rebuilds_the_units_that_we_name(seed, tool, tmp_path):
    found = list(edits(seed, tool, tmp_path))

    assert [edit for edit in found if not edit.is_right] == []
    assert sum(bool(edit.recompiled) for edit in found) > len(found) / 2


def test_the_seeds_have_every_feature():
    features = {feature for seed in SEEDS for feature in random_project(seed).features}

    assert features == {"precompiled_header", *(feature.__name__ for feature in FEATURES)}
