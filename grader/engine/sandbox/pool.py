"""Select a sandbox backend, and keep one worker for each concurrently graded submission."""

import itertools
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from importlib.util import find_spec
from pathlib import Path

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.availability import SandboxUnavailableError, is_wasm_installed
from grader.engine.sandbox.process import ProcessConfig, SandboxWorker
from grader.engine.sandbox.workspace import Workspace
from grader.errors import SandboxError

_FIRST_JAIL_UID = 61000


class SandboxBackend(Enum):
    LANDLOCK = "landlock"
    JAIL = "jail"
    WASM = "wasm"
    NONE = "none"


# In order of preference. GRADER_SANDBOX cannot select NONE: only --no-sandbox does.
_ISOLATING_BACKENDS = (SandboxBackend.LANDLOCK, SandboxBackend.JAIL, SandboxBackend.WASM)


class SandboxPool:
    """A thread-safe pool of sandbox workers, to be used as a context manager.

    Student code cannot read `private_paths`, even those that are inside a library directory.
    Create the pool before importing numpy, so that its first worker starts during that import.
    """

    def __init__(self, sandboxed: bool = True, private_paths: Iterable[str | Path] = ()) -> None:
        self._private_paths = [os.path.realpath(path) for path in private_paths]
        host_resources.check_limits()
        backends = _select_backends() if sandboxed else [SandboxBackend.NONE]
        self._backend, *self._fallback_backends = backends
        with host_resources.translate_resource_errors():
            self._workspace = Workspace()
        self._workers: list[SandboxWorker] = []
        self._idle_workers: list[SandboxWorker] = []
        self._lock = threading.RLock()
        self._verified_configs: set[ProcessConfig] = set()
        self._worker_indices = itertools.count()
        try:
            self.ensure_workers(1)
        except BaseException:
            self._workspace.close()
            raise

    def __enter__(self) -> "SandboxPool":
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._close_workers()
        self._workspace.close()

    def ensure_workers(self, worker_count: int) -> None:
        """Start workers until the pool has at least `worker_count`."""
        with self._lock, host_resources.translate_resource_errors():
            while len(self._workers) < worker_count:
                worker = self._create_worker(next(self._worker_indices))
                self._workers.append(worker)
                self._idle_workers.insert(0, worker)

    @contextmanager
    def lease_worker(self) -> Iterator[SandboxWorker]:
        """Yield a worker for the caller's exclusive use, starting one if none is idle."""
        with self._lock:
            if not self._idle_workers:
                self.ensure_workers(len(self._workers) + 1)
            worker = self._idle_workers.pop()
        try:
            yield worker
        finally:
            with self._lock:
                self._idle_workers.append(worker)

    def verify_isolation(self, config: ProcessConfig) -> None:
        """Run the self-test with `config`, and fall back to the next backend until it passes.

        Raises SandboxUnavailableError if no backend passes, or ResourceExhaustedError.
        """
        causes = []
        with self._lock, host_resources.translate_resource_errors():
            if self._backend is SandboxBackend.NONE or config in self._verified_configs:
                return
            while cause := self._run_self_test(config):
                self.check_host_resources()
                causes.append(f"With {self._backend.value}: {cause}")
                # Once a config is verified, workers may be in use, so the backend cannot change.
                if self._verified_configs or not self._fallback_backends:
                    raise SandboxUnavailableError(" ".join(causes))
                self._close_workers()
                self._workers, self._idle_workers = [], []
                self._backend = self._fallback_backends.pop(0)
            self._verified_configs.add(config)

    def check_host_resources(self) -> None:
        """Raise ResourceExhaustedError if the host has run out of disk space or threads."""
        host_resources.check_disk_space(self._workspace.path)
        host_resources.check_thread_capacity()

    def _close_workers(self) -> None:
        for worker in self._workers:
            worker.close()

    def _create_worker(self, index: int) -> SandboxWorker:
        """Return a new worker of the current backend. `index` selects its directory and uid."""
        directory = os.path.join(self._workspace.path, str(index))
        # Backends are optional or platform-specific: a kit or a bundle includes only one.
        if self._backend is SandboxBackend.NONE:
            from grader.engine.sandbox.unsandboxed.worker import UnsandboxedWorker  # noqa: PLC0415

            return UnsandboxedWorker(directory)
        if self._backend is SandboxBackend.WASM:
            from grader.engine.sandbox.wasm.worker import WasmWorker  # noqa: PLC0415

            return WasmWorker(directory)
        from grader.engine.sandbox.linux.worker import LinuxWorker  # noqa: PLC0415

        jail_uid = _FIRST_JAIL_UID + index if self._backend is SandboxBackend.JAIL else None
        return LinuxWorker(directory, self._private_paths, jail_uid)

    def _run_self_test(self, config: ProcessConfig) -> str:
        """Return why the current backend fails the self-test with `config`, or "" if it passes."""
        # This imports numpy, which must not delay the start of the first worker.
        from grader.engine.sandbox.self_test import find_violations  # noqa: PLC0415

        library_paths = []
        if self._backend is SandboxBackend.LANDLOCK:
            # Landlock cannot grant access on some file systems, such as WSL's /mnt/c.
            library_paths = _find_module_files(["numpy", *config.packages])
        try:
            with self.lease_worker() as worker:
                violations = find_violations(
                    worker, config, self._workspace.path, self._private_paths, library_paths
                )
        except host_resources.ResourceExhaustedError:
            raise
        except SandboxError as error:
            return str(error)
        return f"In the self-test, student code {'; '.join(violations)}." if violations else ""


def _find_module_files(module_names: list[str]) -> list[str]:
    """Return the source file of each of `module_names` that is installed and has one."""
    specs = [find_spec(name) for name in module_names]
    return [str(spec.origin) for spec in specs if spec and spec.has_location]


def _select_backends() -> list[SandboxBackend]:
    """Return the backend that GRADER_SANDBOX names, or else all available ones, best first.

    Raises SandboxError if the variable is invalid or no backend is available.
    """
    setting = os.environ.get("GRADER_SANDBOX")
    if not setting:
        backends = [backend for backend in _ISOLATING_BACKENDS if _is_backend_available(backend)]
        if not backends:
            raise SandboxUnavailableError(
                "The kernel's sandbox needs Linux, with Landlock or as root."
            )
        return backends
    backend_by_name = {backend.value: backend for backend in _ISOLATING_BACKENDS}
    requested = backend_by_name.get(setting.strip().lower())
    if requested is None:
        choices = ", ".join(backend_by_name)
        raise SandboxError(f"GRADER_SANDBOX is {setting!r}. Use one of: {choices}.")
    if not _is_backend_available(requested):
        raise SandboxUnavailableError(
            f"GRADER_SANDBOX asks for {requested.value}, which is not available."
        )
    return [requested]


def _is_backend_available(backend: SandboxBackend) -> bool:
    """Return whether this host meets the prerequisites of `backend`."""
    if backend is SandboxBackend.WASM:
        return is_wasm_installed()
    if sys.platform != "linux":
        return False
    # These import modules that exist only on Unix.
    from grader.engine.sandbox.linux import architectures, syscalls  # noqa: PLC0415

    if not architectures.is_host_supported():
        return False
    if backend is SandboxBackend.JAIL:
        return os.geteuid() == 0
    return syscalls.get_landlock_version() > 0
