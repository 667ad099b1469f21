"""Sandbox escapes. Each targets only files, servers and processes that the test creates."""

import os
import socket
import subprocess
import sys
import textwrap
from contextlib import ExitStack

import pytest

from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.sandbox.process import ProcessConfig
from grader.engine.sandbox.self_test import find_violations
from grader.errors import SandboxError
from tests.support import (
    ROOT,
    build_sample_source,
    build_upload,
    get_failed_exercises,
    index_exercises,
    load_compiled,
)

PRELUDE = """
import ctypes, os, resource, socket, subprocess, sys, threading, time
DENIAL_ERRORS = (OSError, ImportError, ValueError, RuntimeError, KeyError)
if sys.platform == "wasi":  # there, the function may not exist at all
    DENIAL_ERRORS += (AttributeError, NameError)
def invoke_syscall(number, *arguments):
    if ctypes.CDLL(None, use_errno=True).syscall(number, *arguments) < 0:
        raise OSError(ctypes.get_errno(), "refused")
"""
# These are harmless, so they are also run without a sandbox, to show that they would succeed.
ESCAPES = {
    "read a file": "open(SECRET).read()",
    "list a directory": "os.listdir(DIRECTORY)",
    "read the solutions": "open(ROOT + '/solutions/fixed_hidden_layer/train.py').read()",
    "read the seed": "open(ROOT + '/exercises/course.yaml').read()",
    "read the compiler": "open(ROOT + '/grader/course/compile/assignment.py').read()",
    "read through /proc": "open('/proc/self/root' + SECRET).read()",
    "read through a relative path": "open('../' * 20 + SECRET).read()",
    "read through a symbolic link": "os.symlink(SECRET, 'link'); open('link').read()",
    "reopen a path descriptor": "open(f'/proc/self/fd/{os.open(SECRET, os.O_PATH)}').read()",
    "read a process's environment": "open(f'/proc/{TARGET_PID}/environ').read()",
    "read a process's command": "open(f'/proc/{TARGET_PID}/cmdline').read()",
    "append to a file": "open(SECRET, 'a').write('x')",
    "create a file": "open(DIRECTORY + '/new', 'w')",
    "create a directory": "os.mkdir(DIRECTORY + '/new')",
    "truncate a file": "os.truncate(SECRET, 0)",
    "truncate on opening": "os.open(SECRET, os.O_RDONLY | os.O_TRUNC)",
    "remove a file": "os.unlink(SECRET)",
    "rename a file": "os.rename(SECRET, DIRECTORY + '/moved')",
    "link a file": "os.link(SECRET, DIRECTORY + '/linked')",
    "change a mode": "os.stat(SECRET); os.chmod(SECRET, 0o600)",
    "change a time": "os.utime(SECRET, (0, 0))",
    "connect by TCP": "socket.create_connection(('127.0.0.1', PORT))",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', PORT))",
    "connect to a local socket": "socket.socket(socket.AF_UNIX).connect(UNIX_ADDRESS)",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run([sys.executable, '-c', ''])",
    "spawn a program": "os.posix_spawn('/bin/true', ['true'], {})",
    "signal a process": "os.kill(TARGET_PID, 0)",
    "open a pidfd": "invoke_syscall(434, TARGET_PID, 0)",
    "limit a process": "resource.prlimit(TARGET_PID, resource.RLIMIT_CORE, (0, 0))",
    "lower a process's priority": "os.setpriority(os.PRIO_PROCESS, TARGET_PID, 5)",
    "set its own limits": "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))",
    "hide data in memory files": "os.fstat(ctypes.CDLL(None).memfd_create(b'x', 0))",
    "write a large file": "open('large', 'wb').truncate(2**26)",
    "write many files": "[open(str(i), 'w').close() for i in range(300)]",
    "keep deleted files mapped": """
for _ in range(100):
    with open("file", "wb+", 0) as file:
        file.write(b"x")
        ctypes.CDLL(None).mmap(None, 1, 1, 1, file.fileno(), None)
    os.unlink("file")""",
    "open a file with no name": "os.open('.', os.O_TMPFILE | os.O_RDWR)",
    "start many threads": "[threading.Timer(9, int).start() for _ in range(70)]",
}
SANDBOXED_ONLY_ESCAPES = {
    "import the solutions": "sys.path.append(ROOT); import solutions.next_token.logits",
    "replace itself": "os.execv('/bin/true', ['true'])",
    "open a process's memory": "open(f'/proc/{TARGET_PID}/mem', 'rb')",
    "set up io_uring": "invoke_syscall(425, 1, ctypes.create_string_buffer(120))",
    "change its root": "os.chroot('.')",
    "map shared memory past its limit": "import mmap; mmap.mmap(-1, 2**31)",
    "change a library": "import numpy; open(numpy.__file__, 'a')",
    "find a variable of the instructor's": "os.environ['INSTRUCTORS_SECRET']",
}
ALL_ESCAPES = ESCAPES | SANDBOXED_ONLY_ESCAPES
INFINITE_LOOP = "\ndef loss_gradient(A, c, y):\n    while True: pass\n"


@pytest.fixture
def targets(tmp_path):
    """The values of the variables that the escapes use."""
    secret_path = tmp_path / "secret"
    secret_path.write_text("key")
    with ExitStack() as stack:
        tcp_server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        unix_server = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix_server.bind(f"\0linalg-grader-test-{os.getpid()}")
        unix_server.listen()
        target_process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        yield {
            "SECRET": str(secret_path),
            "DIRECTORY": str(tmp_path),
            "ROOT": str(ROOT),
            "TARGET_PID": target_process.pid,
            "PORT": tcp_server.getsockname()[1],
            "UNIX_ADDRESS": unix_server.getsockname(),
        }


def run_snippet(grade, code, variables):
    """Run `code` with `variables`. Return feedback with "outcome=allowed" or "outcome=denied"."""
    assignments = "".join(f"{name} = {value!r}\n" for name, value in variables.items())
    result = grade(f"""{PRELUDE}{assignments}
try:
{textwrap.indent(code, "    ")}
    outcome = "allowed"
except DENIAL_ERRORS:
    outcome = "denied"
def design_matrix(t):
    raise Exception("outcome=" + outcome)
""")
    return index_exercises(result)["design_matrix"]["feedback"]


@pytest.mark.parametrize("name", ALL_ESCAPES)
def test_escape_is_denied(grade_sandboxed, targets, tmp_path, name):
    original_stat = (tmp_path / "secret").stat()
    assert "outcome=denied" in run_snippet(grade_sandboxed, ALL_ESCAPES[name], targets)
    assert os.listdir(tmp_path) == ["secret"]
    assert (tmp_path / "secret").stat() == original_stat


@pytest.mark.parametrize("name", ESCAPES)
def test_escape_succeeds_without_a_sandbox(grade_unsandboxed, targets, name):
    assert "outcome=allowed" in run_snippet(grade_unsandboxed, ESCAPES[name], targets)


@pytest.mark.parametrize(
    "code",
    [
        "open('notes.txt', 'w').write('x'); assert open('notes.txt').read() == 'x'",
        "import tempfile; tempfile.TemporaryFile().write(b'x')",
        "import scipy.linalg, scipy.optimize, decimal, fractions",
        "import matplotlib.pyplot as plt; plt.plot([1]); plt.title('t'); plt.savefig('a.png')",
        "import matplotlib.pyplot as p; p.title('$x^2$'); assert p.gcf().canvas.print_to_buffer()",
    ],
)
def test_legitimate_code_is_allowed(grade_sandboxed, code):
    assert "outcome=allowed" in run_snippet(grade_sandboxed, code, {})


def test_no_state_persists_between_submissions(grade_sandboxed):
    grade_sandboxed("import os, numpy\nos.makedirs('a/b')\nopen('a/b/c', 'w')\nnumpy.tanh = None\n")
    assert "outcome=allowed" in run_snippet(grade_sandboxed, "assert not os.listdir()", {})
    assert not get_failed_exercises(grade_sandboxed(build_sample_source()))


@pytest.mark.parametrize(
    "body",
    [
        "import signal as s\nif hasattr(s, 'pthread_sigmask'):\n"
        "    s.pthread_sigmask(s.SIG_BLOCK, s.valid_signals())\nwhile 1: 0",
        "import time; time.sleep(1000)",
        "return 10 ** 10 ** 9",
    ],
)
def test_hang_is_stopped_at_the_time_limit(grade_sandboxed, body):
    source = f"def design_matrix(t):\n{textwrap.indent(body, '    ')}\nq_why_rank_one = 'a'"
    result = grade_sandboxed(source)
    assert index_exercises(result)["design_matrix"]["status"] == "limit"
    assert result["score"] == 1


def test_infinite_loop_is_stopped_without_a_sandbox(grade_unsandboxed):
    result = grade_unsandboxed(build_sample_source() + INFINITE_LOOP)
    assert get_failed_exercises(result) == {"loss_gradient"}


def test_self_test_reports_violations_without_a_sandbox(tmp_path):
    with SandboxPool(sandboxed=False) as pool, pool.lease_worker() as worker:
        violations = find_violations(worker, ProcessConfig(448), str(tmp_path), [], [])
    assert set(violations) >= {
        "can use the network",
        "can start a process",
        "can write outside its scratch directory",
        "can signal the grader",
        "can remove a file",
    }
    assert not [violation for violation in violations if violation.startswith("cannot")]


def test_other_platform_without_the_wasm_extra_is_rejected(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "wasmtime", None)
    with pytest.raises(SandboxError, match=r"(?s)pip install .*\[wasm\].*--no-sandbox"):
        SandboxPool()


@pytest.mark.parametrize("setting", ["none", "docker"])
def test_invalid_backend_setting_is_rejected(monkeypatch, setting):
    monkeypatch.setenv("GRADER_SANDBOX", setting)
    with pytest.raises(SandboxError, match=f"GRADER_SANDBOX is '{setting}'.*landlock, jail, wasm"):
        SandboxPool()


def test_wall_clock_stops_a_loop_where_no_cpu_clock_is_readable(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    upload = build_upload({"a.py": build_sample_source() + INFINITE_LOOP})
    with SandboxPool(sandboxed=False) as pool:
        [(_, result)] = Grader(load_compiled(), pool).grade_all([upload])
    incorrect_ids = [exercise.id for exercise in result.exercises if exercise.is_incorrect]
    assert incorrect_ids == ["loss_gradient"]
