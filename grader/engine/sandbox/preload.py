"""Prepare a process for student code, before that code's time and memory are counted."""

import importlib
import os
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from grader.engine.sandbox import host_resources

# Submodules that are slow to import, and that importing the package alone does not load.
_SLOW_SUBMODULES = {
    "numpy": ["numpy.random", "numpy.typing"],
    "scipy": ["scipy.linalg", "scipy.special"],
    "matplotlib": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
}
# A thread's stack counts against the memory limit, and its default size depends on `ulimit -s`.
_THREAD_STACK_BYTES = 4 * 2**20


def preload_packages(packages: Iterable[str]) -> None:
    """Import `packages` and their slow submodules. The judge reports any that is not installed."""
    for package in packages:
        if "." in package:  # it may be a function of a module, or missing
            with suppress(Exception):
                importlib.import_module(package)
        elif find_spec(package):
            for module_name in _SLOW_SUBMODULES.get(package, [package]):
                importlib.import_module(module_name)
    if "sklearn" in sys.modules and "pandas" in sys.modules:
        with suppress(Exception):  # its first data frame makes it import 70 ms of modules
            frame = sys.modules["pandas"].DataFrame({"x": [0.0]})
            importlib.import_module("sklearn.preprocessing").StandardScaler().fit(frame)


def seed_generators() -> None:
    """Make unseeded random generators reproducible between runs, yet distinct from each other."""
    entropy_source = random.Random(0)
    original_seed = random.Random.seed

    def seed_generator(self: random.Random, a: Any = None, version: int = 2) -> None:
        """Replace `Random.seed`, drawing a missing seed `a` from `entropy_source`."""
        original_seed(self, entropy_source.getrandbits(128) if a is None else a, version)

    # numpy, `secrets` and `uuid` get their entropy from these two functions.
    for module, name in ((os, "urandom"), (random, "_urandom")):
        setattr(module, name, entropy_source.randbytes)
    random.Random.seed = seed_generator  # type: ignore[method-assign]
    random.seed = random._inst.seed
    np.random.seed(0)


@contextmanager
def limit_memory_on_exit(memory_mib: int) -> Iterator[None]:
    """On Linux, limit the address space to `memory_mib` more than is in use after the block.

    The limit is relative so that it does not depend on which packages were preloaded.
    Raises ResourceExhaustedError if the host's own limit is lower.
    """
    if sys.platform != "linux":
        yield
        return
    np.linalg.inv(np.eye(2))  # BLAS allocates its work buffers on first use
    threading.stack_size(_THREAD_STACK_BYTES)
    with open("/proc/self/statm") as statm:  # opened first, as the block may revoke access to /proc
        yield
        page_count = int(statm.read().split()[0])
    limit_bytes = page_count * os.sysconf("SC_PAGE_SIZE") + memory_mib * 2**20
    host_resources.require_limit("RLIMIT_AS", limit_bytes)
    host_resources.require_limit("RLIMIT_DATA", limit_bytes)
    host_resources.lower_limit("RLIMIT_AS", limit_bytes)
