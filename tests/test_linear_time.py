"""No input can stall the grader: the cost of reading it grows linearly with its size."""

import json
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import grader
from grader.engine.harness import answer_tracking, statements
from grader.engine.harness.protocol import Program
from grader.engine.submission import notebook
from grader.engine.submission.upload import build_submission
from grader.errors import InvalidSubmissionError
from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentRecord
from grader.lms.files.archives.uploads import add_file
from grader.model.grades import AssignmentGrades
from grader.model.lms import Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Identity, Person
from grader.model.result_json import serialize_grades
from grader.services.accounts.identities import import_roster_rows, resolve_submitters
from grader.services.accounts.roster_plan import RosterRow
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.catalog import AssignmentContent
from grader.services.grades.override_file import reload_override_file
from grader.services.offering import Offering
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import UserRow
from tests.scaling import assert_linear_growth, repeat_template
from tests.support import LAB, ROOT, index_exercises, load_compiled, load_specs

REPEATED_UNITS = [
    "x = 1\n",
    "x = (\n",
    "(",
    "#",
    "# a\n\n",
    "\\'",
    '\\"""\n',
    "@x\n",
    ">>> ",
    " %x\n",
    "\\\n",
    "1+",
    "if __name__ == '__main__':\n",
    "x = [\n" * 150 + "]\n" * 150 + "$\n",
]


@pytest.fixture
def disable_look_ahead(monkeypatch):
    """Remove the splitter's fixed allowance, which hides superlinear growth on small inputs."""
    monkeypatch.setattr(statements, "_EXTRA_LOOKAHEAD_LENGTH", 0)


def compile_statements(source):
    return list(statements.split_statements(source, statements.compile_statement))


@pytest.mark.usefixtures("disable_look_ahead")
@pytest.mark.parametrize("unit", REPEATED_UNITS, ids=lambda unit: unit[:8])
def test_each_line_is_read_a_bounded_number_of_times(monkeypatch, unit):
    read_lengths = []
    scan_logical_line = statements.scan_logical_line

    def record_scan(lines, start):
        end, is_complete = scan_logical_line(lines, start)
        read_lengths.append(sum(map(len, lines[start:end])))
        return end, is_complete

    def record_compilation(text, file, line):
        read_lengths.append(len(text))
        return statements.compile_statement(text, file, line)

    monkeypatch.setattr(statements, "scan_logical_line", record_scan)
    source = unit * (6000 // len(unit)) + "\n\ndef train(t, y):\n    return 1\n"
    *_, last_statement = statements.split_statements(source, record_compilation)
    assert sum(read_lengths) < 10 * len(source)
    assert "def train" in last_statement.text


@pytest.mark.usefixtures("disable_look_ahead")
@pytest.mark.parametrize("unit", ["@a\n    b c\n", "@a\n    b = 1\n", "@a\n@b\n  %time c\n"])
def test_many_decorators_without_a_definition(unit):
    assert_linear_growth(lambda count: compile_statements(unit * count))


@pytest.mark.parametrize("unit", ["1+", "(", "a.", "-", "lambda:"])
def test_deep_nesting_invalidates_only_its_statement(unit):
    source = f"x = {unit * 100_000}1\nq_outer_shape = 3, 7\n".encode()
    files = {"a.py": source, "b.py": b"x = 1"}
    assert build_submission(files, [], load_compiled()).path == "a.py"


def test_twenty_thousand_statements(grade):
    source = "x = 1\n" * 20_000 + "def train(t, y):\n    return 1 / 0\n"
    assert "Line 20002 raised" in index_exercises(grade(source))["train"]["feedback"]


def find_rewind_points(source):
    """Execute `source` as the loader does, and return the rewind points of the answer `f`."""
    namespace, program = {}, Program(source, "a.py", False, False, ("f",), ())
    tracker = answer_tracking.AnswerTracker(program, namespace, lambda file: "")
    compiled_statements = compile_statements(source)
    for step, statement in enumerate(compiled_statements):
        snapshot = tracker.take_snapshot(statement.code, statement.text)
        exec(statement.code, namespace)
        tracker.record_statement(statement, step, snapshot)
    return tracker.restore_answers(len(compiled_statements))


@pytest.mark.parametrize("template", ["h{i}()\n", "k += 1\n", "def h{i}(): pass\n"])
def test_many_helpers_followed_by_many_statements(monkeypatch, template):
    def build_definitions(count):
        helpers = repeat_template("def h{i}(): k\n", count)
        return helpers + "k = 1\ndef f():\n" + repeat_template(" h{i}()\n", count)

    monkeypatch.setattr(answer_tracking, "_MAX_TRACKED_NAME_COUNT", 500)
    assert_linear_growth(
        lambda count: find_rewind_points(
            build_definitions(count) + repeat_template(template, count)
        )
    )
    source = build_definitions(100) + repeat_template("h{i}()\n", 100) + "k = 2\n"
    assert find_rewind_points(source) == {"f": 202}


def test_an_oversized_notebook_is_rejected_before_its_cells_are_tokenized(monkeypatch):
    monkeypatch.delattr(notebook, "extract_cell_code")
    cells = [{"cell_type": "code", "source": "x = 1\n" * 100}] * 2000
    with pytest.raises(InvalidSubmissionError, match="1 MiB"):
        notebook.read_notebook("a.ipynb", json.dumps({"cells": cells}).encode())


def test_many_files_with_one_name():
    def add_files(count):
        files = {"copy 5/lab.py": -1}
        for index in range(count):
            add_file(files, "lab.py", index)
        assert len(files) == count + 1
        assert files["copy 2/lab.py"] == 1

    assert_linear_growth(add_files)


def test_a_group_with_many_hidden_entries(tmp_path):
    spec_directory, solution_directory = tmp_path / "exercises/a", tmp_path / "solutions/a"
    spec_directory.mkdir(parents=True)
    solution_directory.mkdir(parents=True)
    shutil.copy(ROOT / "exercises/course.yaml", spec_directory.parent)
    (spec_directory / "assignment.yaml").write_text("title: A")
    (solution_directory / "f.py").write_text("def f(x):\n    return 2 * x\n")

    def load_assignment(count):
        spec = {
            "title": "F",
            "tags": {"outcomes": ["U5-LO6"]},
            "points": 1,
            "signature": "f(x)",
            "statement": "Double it.",
            "inputs": {"x": {"shape": [3], "range": [-500, 500]}},
            "groups": [{"name": "all", "about": "all", "hidden": [{"count": 1}] * count}],
        }
        (spec_directory / "f.yaml").write_text(json.dumps(spec))
        assert len(grader.load("a", tmp_path).exercises[0].hidden_cases) == count

    assert_linear_growth(load_assignment, 20)


def test_many_overrides_for_one_student():
    def serialize_bonuses(count):
        bonuses = [Override(OverrideAction.BONUS, 1, "Helpful.", points=1)] * count
        grade = compute_grade(load_compiled(), StudentRecord(Person("noa"), [], bonuses))
        grades = AssignmentGrades(load_compiled(), Lms.DIRECTORY, [grade], 25, [], (), ())
        assert serialize_grades(grades)["results"][0]["bonus"] == count

    assert_linear_growth(serialize_bonuses)


@contextmanager
def open_new_offering(parent_directory):
    """Yield an offering of the lab, in a new directory in `parent_directory`."""
    with closing(Offering(Path(tempfile.mkdtemp(dir=parent_directory)), ROOT)) as offering:
        with offering.begin_write() as transaction:
            activate_assignment(transaction, AssignmentContent(load_specs(), load_compiled()), ".")
        yield offering


def test_many_students_with_one_name(tmp_path):
    name = "Noa Sample"

    def resolve_namesakes(count):
        rows = [RosterRow(Identity(None, Person(name, name)))] * count
        identities = [Identity(Lms.CANVAS, Person(str(i + 1), name)) for i in range(count)]
        with open_new_offering(tmp_path) as offering, offering.begin_write() as transaction:
            assignment = transaction.get_assignment(LAB)
            import_roster_rows(transaction, assignment, rows)
            notices = resolve_submitters(transaction, assignment, identities).notices
            assert transaction.session.query(UserRow).count() == 2 * count
        return notices

    assert_linear_growth(resolve_namesakes)
    assert "and 20 more" in resolve_namesakes(30)[0]


@pytest.mark.parametrize(
    "template",
    [
        "- {{student: s{i}, no_upload: true, score: 1, reason: x}}\n",
        "- {{student: noa, no_upload: true, bonus: {next}, reason: x}}\n",
    ],
    ids=["many students", "one student"],
)
def test_many_entries_in_the_override_file(tmp_path, template):
    def import_entries(count):
        entries = repeat_template(template, count).splitlines(keepends=True)
        with open_new_offering(tmp_path) as offering:
            for ordering in (entries, entries[::-1]):
                path = offering.data_directory / "overrides.yaml"
                path.write_text("overrides:\n" + "".join(ordering))
                reload_override_file(offering, SYSTEM_ACTOR, LAB)
            with offering.begin_read() as transaction:
                assert transaction.session.query(OverrideRow).count() == count

    assert_linear_growth(import_entries, 50)
