"""Configure wasmtime, identically for compiling the guest and for running it."""

import wasmtime
from wasmtime import _bindings

MAX_WASM_STACK_BYTES = 48 * 2**20


def create_engine() -> wasmtime.Engine:
    """Return an engine whose guests are interrupted by `increment_epoch`."""
    config = wasmtime.Config()
    config.epoch_interruption = True
    # This must be at least `max_wasm_stack`, although it is unused and has no Python setter.
    _bindings.wasmtime_config_async_stack_size_set(config.ptr(), MAX_WASM_STACK_BYTES)
    config.max_wasm_stack = MAX_WASM_STACK_BYTES
    return wasmtime.Engine(config)
