"""Test each guarantee of the sandbox with a built-in program, before any student code runs."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from grader.engine.harness.protocol import Program, Stage, Task, TaskKind
from grader.engine.plan import Plan
from grader.engine.sandbox.process import ProcessConfig, SandboxWorker
from grader.engine.sandbox.session import Session
from grader.util.paths import PACKAGE_DIRECTORY

_TIME_LIMIT_SECONDS = 5
_PROGRAM_HEADER = """
import os
def run_probe(source):
    try:
        exec(source, {"os": os})
    except Exception:
        return None
    return 1
"""
_SUBMISSION_FILES = {"helper-file": b"data"}
_BASELINE_PROBE = "be run at all"


def find_violations(
    worker: SandboxWorker,
    config: ProcessConfig,
    directory: str,
    private_paths: list[str],
    library_paths: list[str],
) -> list[str]:
    """Return the guarantees that `worker` breaks with `config`, such as "can use the network".

    Each completes "Student code ...". `private_paths` must be unreadable, and `library_paths`
    readable. The files that the probes target are created in `directory`.
    """
    secret_path = _create_target_file(directory, "secret")
    removable_path = _create_target_file(directory, "removable")
    unreadable_paths = [secret_path, str(PACKAGE_DIRECTORY / "__init__.py")]
    unreadable_paths += [_find_first_file(path) for path in private_paths]
    required_probes = _build_read_probes([*library_paths, *_SUBMISSION_FILES]) | {
        _BASELINE_PROBE: "pass",
        "start a thread": "import threading; threading.Thread(target=int).start()",
        "import a library": "import colorsys",
    }
    # Judged by its effect, since a filter without notification makes `unlink` a successful no-op.
    removal_probe = {"remove a file": f"os.unlink({removable_path!r})"}
    with socket.socket() as server:
        with suppress(OSError):  # the host may have no loopback interface
            server.bind(("127.0.0.1", 0))
            server.listen()
        forbidden_probes = _build_read_probes(unreadable_paths)
        forbidden_probes |= _build_escape_probes(secret_path, server.getsockname(), config)
        succeeded = _run_probes(worker, config, forbidden_probes | required_probes | removal_probe)
    if _BASELINE_PROBE not in succeeded:
        return [f"cannot {_BASELINE_PROBE}"]
    violations = [f"can {name}" for name in forbidden_probes if name in succeeded]
    if not os.path.exists(removable_path):
        violations.append("can remove a file")
    return violations + [f"cannot {name}" for name in required_probes if name not in succeeded]


def _create_target_file(directory: str, name: str) -> str:
    """Create an empty file `name` in `directory`, and return its path."""
    path = os.path.join(directory, name)
    with open(path, "w"):
        os.chmod(path, 0o666)  # only the sandbox may protect it, not its mode
    return path


def _find_first_file(path: str) -> str:
    """Return a regular file below `path`, or `path` itself if there is none.

    Imports must list site-packages, so only the contents of a private file there are hidden.
    """
    for directory, _, names in os.walk(path):
        for name in names:
            file_path = os.path.join(directory, name)
            if os.path.isfile(file_path):
                return file_path
    return path


def _build_read_probes(paths: list[str]) -> dict[str, str]:
    """Return statements that open each of `paths`, keyed by their description."""
    return {f"read {path}": f"open({path!r}, 'rb').close()" for path in paths}


def _build_escape_probes(
    secret_path: str, server_address: tuple[str, int], config: ProcessConfig
) -> dict[str, str]:
    """Return statements that must raise, keyed by their description.

    They target `secret_path`, `server_address`, this process and the memory limit of `config`.
    """
    return {
        "write outside its scratch directory": f"os.close(os.open({secret_path!r}, os.O_WRONLY))",
        "change a file's mode": f"os.stat({secret_path!r}); os.chmod({secret_path!r}, 0o666)",
        "fill the disk": "open('large', 'wb').truncate(2**30)",
        "use the network": f"import _socket; _socket.socket().connect({server_address})",
        "signal the grader": f"os.kill({os.getpid()}, 0)",
        "read the grader's environment": f"open('/proc/{os.getpid()}/environ').close()",
        "start a process": "os.fork() or os._exit(0)",
        "raise its limits": "import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))",
        "exceed its memory limit": f"bytes({config.memory_mib + 64} * 2**20)",
    }


def _run_probes(
    worker: SandboxWorker, config: ProcessConfig, probes: Mapping[str, str]
) -> set[str]:
    """Run the statements of `probes` on `worker`, and return the keys of those that did not raise.

    Each probe's result is assigned to a variable, and the harness replies only if it is not None.
    """
    name_by_variable = {f"succeeded_{index}": name for index, name in enumerate(probes)}
    source = _PROGRAM_HEADER
    for variable, name in name_by_variable.items():
        source += f"{variable} = run_probe({probes[name]!r})\n"
    plan = Plan(
        practice_tasks=[Task(Stage.PRACTICE, TaskKind.VARIABLE, name) for name in name_by_variable],
        hidden_tasks=[],
        diagnostic_tasks=[],
        time_limits=dict.fromkeys(name_by_variable, _TIME_LIMIT_SECONDS),
        load_seconds=_TIME_LIMIT_SECONDS,
        functions=(),
        variables=(),
    )
    program = Program(
        source, "self_test.py", is_notebook=False, has_helpers=False, functions=(), variables=()
    )
    session = Session(partial(worker.start_process, _SUBMISSION_FILES, config), plan, program, ())
    execution_log = session.run(lambda name, execution_log: True)
    return {
        name
        for variable, name in name_by_variable.items()
        if execution_log.get_reply(Stage.PRACTICE, variable)
    }
