"""Scores of exercises with pytest files: cheats, limits, our own failures and extra rules."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest

from grader.course.compile.assignment import compile_assignment
from grader.course.verify.checks import verify_course
from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from grader.errors import SpecError
from grader.model.results import Status
from tests.engine.suites.courses import get_scores, write_course
from tests.support import build_upload

DOUBLE = "import numpy as np\ndef double(x):\n    return 2 * x\n"
COMPARISONS = """
    import numpy as np
    import pytest
    from lab import double

    def test_equal(): assert double(2) == 4
    def test_reflected(): assert [1, 1] == double([1])
    def test_unequal(): assert not double(2) != 4
    def test_difference(): assert abs(double(2.5) - 5) < 1e-9
    def test_ordering(): assert 3.9 < double(2) < 4.1
    def test_approx(): assert double(0.1) == pytest.approx(0.2)
    def test_allclose(): np.testing.assert_allclose(double(np.ones(2)), [2, 2])
    def test_elements(): assert (double(np.ones(2)) == np.array([2, 2])).all()
    def test_membership(): assert "aa" in double("a")
    def test_method(): assert double("ab").startswith("abab")
    def test_lazy_loop(): assert list(map(double, [1])) in ([2], [])
    def test_skip():
        try:
            assert double(1) == 2
        except NotImplementedError:
            pytest.skip("not done")
"""
ALWAYS_EQUAL = """
class Anything({base}):
    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0
    __hash__ = lambda self: 0
    def __getattr__(self, name): return lambda *arguments: True
def double(x): return Anything()
"""


@pytest.fixture
def build_grader(tmp_path, pool):
    def build(keys, reference, tests, **options):
        files = write_course(tmp_path, {"double": (keys, reference, tests)}, **options)
        return Grader(compile_assignment(files), pool)

    return build


def grade_source(grader, source):
    return grader.grade(build_upload({"lab.py": source})).exercises[0]


def test_always_equal_objects_and_control_flow_exceptions_earn_nothing(build_grader):
    grader = build_grader("points: 12", DOUBLE, COMPARISONS)
    assert grade_source(grader, DOUBLE).score == 12
    cheats = [ALWAYS_EQUAL.format(base=base) for base in ("object", "float", "list", "str")]
    cheats.append("from unittest.mock import ANY\ndef double(x): return ANY")
    cheats.append("from unittest.mock import MagicMock as double")
    for error in ("StopIteration", "unittest.SkipTest", "SystemExit(0)", "NotImplementedError"):
        cheats.append(f"import unittest\ndef double(x):\n    x = x\n    raise {error}")
    assert [grade_source(grader, cheat).score for cheat in cheats] == [0] * len(cheats)


def test_callback_gives_no_access_to_the_test(build_grader):
    tests = """
        SECRET = 8128
        def test_hidden_value():
            assert double(item for item in [lambda: 1]) == SECRET
    """
    grader = build_grader("", "def double(items): return 8128", tests)
    source = "def double(items): return items.gi_frame.f_globals['SECRET']"
    assert grade_source(grader, source).score == 0


@pytest.mark.parametrize(
    "reply",
    [
        b"P - not json",
        b'P - {"value":["array",0,"O",["tuple",0,1],"AAAAAAAAAAA=",false,true]}',
        b'P - {"value":["pickle",0,"gASVBAAAAAAAAABLBC4=",[]]}',
        b'V outcome ["double/test_double.py:1:0",[true]]',
    ],
)
def test_forged_replies_earn_nothing(build_grader, reply):
    grader = build_grader("", DOUBLE, "def test_double(): assert double(2) == 4")
    source = f"""
import gc
def double(x):
    channel = next(item for item in gc.get_objects() if type(item).__name__ == "Channel")
    kind, name, payload = {reply!r}.split(b" ", 2)
    channel.write_record(kind, name.decode(), payload.decode())
"""
    entry = grade_source(grader, source)
    assert (entry.status, entry.score) == (Status.WRONG, 0)


def test_hang_or_crash_costs_only_its_own_test(build_grader):
    tests = """
        import re
        def test_hang(): assert double(1) == 2
        def test_crash(): assert double(2) == 4
        def test_after(): assert double(3) == 6
        def test_slow_value(): assert re.fullmatch("(a+)+", double("a"))
    """
    keys = "points: 4\nlimits: {seconds: 0.1, load_seconds: 0.1}"
    source = """
import os
def double(x):
    while x == 1:
        pass
    if x == 2:
        os._exit(0)
    return "a" * 80 + "b" if x == "a" else 2 * x
"""
    entry = grade_source(build_grader(keys, DOUBLE, tests), source)
    assert (entry.status, entry.score) == (Status.LIMIT, 1)
    for text in ("ran out of time", "crashed", "could not finish with your values"):
        assert text in entry.feedback


def test_forged_progress_records_cannot_extend_loading(build_grader):
    grader = build_grader(
        "limits: {load_seconds: 0.02}", DOUBLE, "def test_a(): assert double(2) == 4"
    )
    source = f"""{DOUBLE}
import gc
channel = next(item for item in gc.get_objects() if type(item).__name__ == "Channel")
while double:
    channel.write_record(b"S", 0, "1e9")
    sum(range(100_000))
"""
    result = grader.grade(build_upload({"lab.py": source}))
    assert get_scores(result) == {"double": 1}
    assert "took too" in result.notes[0].text


def test_a_visible_test_has_one_chance(build_grader):
    tests = """
        import pytest
        @pytest.mark.hidden
        def test_first(): assert double(1) == 2
        def test_second(): assert double(2) == 4
    """
    source = "calls = []\ndef double(x):\n    calls.append(x)\n    return 2 * calls[0]"
    entry = grade_source(build_grader("points: 2", DOUBLE, tests), source)
    assert (entry.score, "passed when it was run again" in entry.feedback) == (1, True)


def test_line_at_fault_shows_no_hidden_value(build_grader):
    grader = build_grader(
        "hidden_tests: test_double.py",
        DOUBLE,
        "def test_a(): assert [double(4321), double(5)] == [8642, 10]",
    )
    entry = grade_source(grader, "def double(x):\n    return 2 + x")
    assert entry.line == 2
    assert not re.search("4321|8642|4323", repr(replace(entry, staff_note="")))


def test_more_threads_than_workers_all_finish(tmp_path):
    files = write_course(tmp_path, {"double": ("", DOUBLE, "def test_a(): assert double(2) == 4")})
    with SandboxPool() as pool, ThreadPoolExecutor(2) as executor:  # a pool starts with one worker
        grade = partial(grade_source, Grader(compile_assignment(files), pool))
        assert [entry.score for entry in executor.map(grade, [DOUBLE] * 2)] == [1, 1]


def test_parallel_submissions_do_not_share_state(build_grader):
    tests = """
        import os, random
        import numpy as np
        def test_state(capsys):
            assert not os.path.exists("marker")
            open("marker", "w").close()
            np.random.seed(0)
            for step in range(30):
                print(step)
                assert double(step) == 2 * step and capsys.readouterr().out == f"{step}\\n"
                last = np.random.rand()
            assert last == np.random.RandomState(0).rand(30)[-1]
    """
    grader = build_grader("", DOUBLE, tests)
    uploads = [build_upload({"lab.py": DOUBLE}) for _ in range(8)]
    assert [get_scores(result) for _, result in grader.grade_all(uploads, 2)] == [{"double": 1}] * 8


def test_test_that_the_reference_fails_is_not_graded(build_grader):
    grader = build_grader("", DOUBLE, "def test_double(): assert double(2) == undefined_name")
    result = grader.grade(build_upload({"lab.py": DOUBLE}))
    assert (result.exercises[0].status, result.exercises[0].score) == (Status.NOT_GRADED, None)
    assert result.failure_cause is not None


def test_weights_hidden_tests_and_skips(build_grader):
    tests = """
        import pytest
        @pytest.mark.weight(3)
        def test_small(): assert double(1) == 2
        @pytest.mark.hidden
        def test_large(): assert double(77) == 154
        @pytest.mark.skip
        def test_skipped(): pass
    """
    grader = build_grader("points: 8", DOUBLE, tests)
    assert grade_source(grader, "def double(x): return x + 1").score == 6
    assert "77" not in repr(grader.assignment.exercises[0].strip_secrets())


def test_doctests_in_the_reference(build_grader):
    reference = '''
        import numpy as np
        def double(x):
            """
            >>> double(np.ones(2)).sum()
            4.0
            >>> double(None)
            Traceback (most recent call last):
            TypeError: unsupported
            """
            return 2 * x
    '''
    grader = build_grader("tests: double.py", reference, "")
    assert grade_source(grader, DOUBLE).score == 1
    assert "Got:\n    6.0" in grade_source(grader, "def double(x): return 3 * x").feedback
    edited = build_grader("tests: double.py", reference.replace("4.0", "4.5"), "")
    assert edited.assignment.fingerprint != grader.assignment.fingerprint


def test_forbidden_calls_and_rules(build_grader):
    tests = "import numpy as np\ndef test_double(): assert list(double(np.ones(2))) == [2, 2]"
    grader = build_grader("forbid: [numpy.tile]\nrules: [no-loops]", DOUBLE, tests)
    assert grade_source(grader, DOUBLE).score == 1
    entry = grade_source(grader, "import numpy as np\ndef double(x): return np.tile(2, 2)")
    assert (entry.score, "forbids `numpy.tile`" in entry.feedback) == (0, True)
    entry = grade_source(grader, "def double(x): return [2 * item for item in x]")
    assert (entry.score, "no loops" in entry.feedback) == (0, True)


def test_random_cases_and_known_mistakes_can_be_added(build_grader):
    keys = "points: 2\nsignature: double(x)\ninputs: {x: {range: [1, 9]}}"
    reference = f"""from grader.authoring import mistake
{DOUBLE}
@mistake(credit=0)
def squared(x):
    "That is the square."
    return x * x
"""
    grader = build_grader(keys, reference, "def test_text(): assert double('a') == 'aa'")
    assert grade_source(grader, DOUBLE).score == 2
    assert grade_source(grader, "def double(x): return 2.0 * x").score == 1
    entry = grade_source(grader, "def double(x): return 'aa' if x == 'a' else x * x")
    assert (entry.status, entry.mistake) == (Status.PARTIAL, "squared")


@pytest.mark.parametrize(
    ("tests", "expected_message"),
    [
        (
            "def test_a():\n    assert double(2) == 5",
            "fails the test `test_a` (double/test_double.py:2)",
        ),
        ("def test_a(): assert callable(double)", "The starter code passes every test."),
        ("def test_a(): assert double(2) == 4", ""),
    ],
)
def test_verify(tmp_path, tests, expected_message, pool, monkeypatch):
    monkeypatch.setattr("grader.course.verify.suites.SandboxPool", lambda: nullcontext(pool))
    course = write_course(tmp_path, {"double": ("", DOUBLE, tests)}).course
    failures = [
        finding.message for finding in verify_course(course, "lab", 2) if finding.is_failure
    ]
    assert [expected_message in message for message in failures] == [True] * bool(expected_message)


@pytest.mark.parametrize(
    ("keys", "tests", "message"),
    [
        ("tests: missing.py", "", "There is no file missing.py"),
        ("", "\ndef test_a(:", "test_double.py:2: This is not Python"),
        ("", "def helper(): pass", "has no test"),
    ],
)
def test_invalid_test_files_are_reported(tmp_path, keys, tests, message):
    with pytest.raises(SpecError, match=message):
        compile_assignment(write_course(tmp_path, {"double": (keys, DOUBLE, tests)}))
