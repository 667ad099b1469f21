"""Keep the random generators of a test in step with their copies in the student's process."""

import random
from typing import Any

import numpy as np

GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
_MERSENNE_KEY_LENGTH = 624
_MAX_BLOCK_COUNT = 20_000  # of that length, which one call may consume and stay in step


def list_global_generators() -> list[Any]:
    """Return the generators behind the functions of `numpy.random` and of `random`."""
    return [np.random.mtrand._rand, random._inst]


def get_state(generator: Any) -> Any:
    """Return the state of `generator` as plain values, which `==` can compare."""
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        name, key, *fields = generator.get_state()
        return name, np.asarray(key, "<u4").tobytes(), *fields
    state = generator.bit_generator.state
    return state if state["bit_generator"].startswith("PCG") else repr(state)


def set_state(generator: Any, state: Any) -> None:
    """Give `generator` the trusted `state`, which `get_state` returned."""
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        name, key, position, has_normal, normal = state
        generator.set_state((name, np.frombuffer(key, "<u4"), position, has_normal, normal))
    else:
        generator.bit_generator.state = state


def advance_generator(generator: Any, state: Any) -> None:
    """Move `generator` to the untrusted `state` if that is on its stream, or else by one draw.

    An arbitrary state would let a student choose the inputs that a test draws next.
    """
    current = get_state(generator)
    if isinstance(generator, random.Random):
        is_valid = _is_later_key(current[1][:-1], state[1][:-1])
    elif isinstance(generator, np.random.RandomState):
        keys = (np.frombuffer(item[1], "<u4") for item in (current, state))
        is_valid = 0 <= state[2] <= _MERSENNE_KEY_LENGTH and _is_later_key(*keys)
    else:
        is_valid = type(current) is dict and current["state"]["inc"] == state["state"]["inc"]
    if is_valid:
        set_state(generator, state)
    else:
        generator.random()


def _is_later_key(key: Any, other_key: Any) -> bool:
    """Return whether a Mersenne Twister with `key` reaches `other_key` soon enough."""
    stream: Any = np.random.MT19937(0)
    position = {"key": np.array(key, np.uint32), "pos": _MERSENNE_KEY_LENGTH}
    stream.state = {"bit_generator": "MT19937", "state": position}
    expected = np.array(other_key, np.uint32).tobytes()
    for _ in range(_MAX_BLOCK_COUNT):
        if stream.state["state"]["key"].astype(np.uint32).tobytes() == expected:
            return True
        stream.random_raw(_MERSENNE_KEY_LENGTH, output=False)
    return False
