"""The fuzzer runs outside the test suite, so this checks that its targets still work."""

import pytest

from tests.fuzz.targets import TARGETS


# `forms` starts a service that it never stops.
@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"forms"}))
def test_a_target_processes_its_first_seed(name, tmp_path):
    process_input, seeds = TARGETS[name](tmp_path)
    process_input(seeds[0])
