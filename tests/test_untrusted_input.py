"""Malformed external input gives a result or a `GraderError`, and never another exception."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import grader
from grader.course.samples import convert_to_notebook
from grader.course.scaffold import create_exercise, init_course
from grader.engine.assessor import Assessor
from grader.engine.grading import Grader
from grader.engine.harness.in_process import run_in_process
from grader.engine.harness.statements import compile_statement, split_statements
from grader.engine.plan import build_plan
from grader.engine.submission.upload import build_submission, unpack_files
from grader.errors import GraderError
from grader.lms.files.archives import read_download
from grader.lms.files.gradebooks import read_gradebook
from grader.lms.gradescope import serialize_results
from grader.model.result_json import serialize_result
from grader.model.submission import Submission
from grader.model.values import encode_value
from grader.services.importing.gradescope_results import read_stored_result
from grader.util.archives import build_zip
from grader.util.yaml_file import YamlFile
from tests.fuzz.targets import TARGETS
from tests.support import ASSIGNMENTS, build_sample_source, build_upload, load_compiled, pin_seed

many_examples = settings(max_examples=300)
PROTOCOL_STRINGS = [
    "numbers",
    "text",
    "tuple",
    "value",
    "error",
    "type",
    "line",
    "code",
    "m",
    "A",
    "1/0",
    "",
]
JSON_SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.integers()
    | st.floats()
    | st.sampled_from(PROTOCOL_STRINGS)
    | st.text(max_size=5)
)
JSON_VALUES = st.recursive(
    JSON_SCALARS,
    lambda children: (
        st.lists(children, max_size=3)
        | st.dictionaries(st.sampled_from(PROTOCOL_STRINGS), children, max_size=3)
    ),
    max_leaves=6,
)


def mutate_json(data, value):
    """Return a copy of the JSON `value` with one item, at any depth, drawn from `data`."""
    if not isinstance(value, dict | list) or not value or not data.draw(st.integers(0, 7)):
        return data.draw(JSON_VALUES)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = mutate_json(data, value[key])
    return copy


def corrupt_bytes(data, original):
    """Return the bytes `original` with a short span replaced by bytes drawn from `data`."""
    start = data.draw(st.integers(0, len(original)))
    end = start + data.draw(st.integers(0, 8))
    return original[:start] + data.draw(st.binary(max_size=8)) + original[end:]


def run_reference_solutions(assignment):
    """Return the execution log of the reference solutions to `assignment`."""
    plan, namespace = build_plan(load_compiled(assignment)), {}
    exec(build_sample_source(assignment), namespace)
    return run_in_process(plan.tasks, namespace, lambda file: None, 60)


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_forged_sandbox_replies(assignment):
    log, assessor = run_reference_solutions(assignment), Assessor(load_compiled(assignment))
    valid_replies = dict(log.replies)
    load_report = {
        "problems": [{"type": "NameError", "line": 1, "statement": 1, "names": ["train"]}],
        "functions": ["f"],
        "variables": ["x"],
        "answers": {
            task.partition(":")[2]: {"file": "", "line": 1, "uses": []} for task in valid_replies
        },
    }
    numbers = st.recursive(
        st.floats(), lambda children: st.lists(children, max_size=4), max_leaves=12
    )

    @many_examples
    @given(st.data())
    def check_example(data):
        task = data.draw(st.sampled_from(sorted(valid_replies)))
        call_results = json.loads(valid_replies[task])
        values = [{"value": encode_value(data.draw(numbers | JSON_VALUES), 100)}] * len(
            call_results
        )
        reply = data.draw(
            st.sampled_from(
                [mutate_json(data, call_results), values, values[:1] + call_results[1:]]
            )
        )
        log.replies = valid_replies | {task: json.dumps(reply).encode()}
        log.load_payload = json.dumps(mutate_json(data, load_report)).encode()
        result = serialize_result(
            assessor.assignment, assessor.assess(Submission("x = 1", "a.py"), log)
        )
        assert 0 <= result["score"] <= result["max_score"]
        json.dumps(result, allow_nan=False)

    check_example()


@pytest.mark.parametrize("name", ["course", "a/assignment", "a/f", "a/q"])
def test_malformed_specs(tmp_path, name):
    init_course(tmp_path, empty=True)
    pin_seed(tmp_path)
    create_exercise(tmp_path, "a", "f", is_question=False)
    create_exercise(tmp_path, "a", "q", is_question=True)
    path = tmp_path / f"exercises/{name}.yaml"
    original = YamlFile(path)

    @many_examples
    @given(st.data())
    def check_example(data):
        texts = [
            corrupt_bytes(data, original.raw_bytes),
            yaml.safe_dump(mutate_json(data, original.data)).encode(),
        ]
        path.write_bytes(data.draw(st.sampled_from(texts)))
        try:
            assert grader.load("a", tmp_path).max_score >= 0
        except GraderError as error:
            assert str(error).startswith(str(tmp_path))

    check_example()


@many_examples
@given(st.data())
def test_malformed_notebooks_and_archives(data):
    notebook = convert_to_notebook(build_sample_source())
    files = data.draw(
        st.sampled_from(
            [
                {"a.ipynb": json.dumps(mutate_json(data, notebook))},
                {"a.ipynb": corrupt_bytes(data, json.dumps(notebook).encode())},
                {"a.zip": corrupt_bytes(data, build_zip({"x/a.py": b"def train(t, y): pass"}))},
                {"a.py": corrupt_bytes(data, b"# coding: utf-8\ndef train(t, y):\n    pass\n")},
            ]
        )
    )
    try:
        source = build_submission(*unpack_files(build_upload(files)), load_compiled()).source
    except GraderError as error:
        assert next(iter(files)) in str(error) or "no Python file" in str(error)
    else:
        start_lines = [statement.line for statement in split_statements(source, compile_statement)]
        assert start_lines == sorted(set(start_lines))


def test_arbitrary_lms_filenames(tmp_path):
    fragments = [
        "_",
        "-",
        " - ",
        "/",
        "12",
        "LATE",
        "noa",
        ".py",
        ".txt",
        "assignsubmission_file",
        "attempt_2027-01-02-10-00-00",
        "Oct 10, 2026 905 AM",
        "Feb 31, 2026 99 PM",
        "é",
        "٣",
        "submission_metadata.yml",
        "submission_1",
    ]
    names = st.lists(st.sampled_from(fragments), min_size=1, max_size=9).map("".join)
    prefixes = st.sampled_from(["", "noa_1_2_", "N_1_assignsubmission_file", "1-2 - N - ", "L_n_"])

    @many_examples
    @given(prefixes, st.lists(names, min_size=1, max_size=4))
    def check_example(prefix, suffixes):
        (tmp_path / "a.zip").write_bytes(build_zip({prefix + suffix: b"x" for suffix in suffixes}))
        with suppress(GraderError):
            if download := read_download(tmp_path / "a.zip"):
                ids = [person.id for upload in download.uploads for person in upload.people]
                assert len(ids) == len(set(ids))
                assert ids or download.notices

    check_example()


@pytest.mark.parametrize(
    "export",
    [
        b'Student,ID,Section,Lab (8)\n    Points Possible,,,50\n"Sample, Noa",412,A,EX\n',
        b"Identifier;Full name;Grade;Maximum Grade;Last modified (grade)\n"
        b"Participant 3;N;;10,00;-\n",
        b"Last Name,First Name,Username,Lab [Total Pts: 100 Score] |7\nSample,Noa,noa,\n",
        b"OrgDefinedId,Lab Points Grade <Numeric MaxPoints:25>,End-of-Line Indicator\n#007,,#\n",
    ],
    ids=["canvas", "moodle", "blackboard", "brightspace"],
)
def test_malformed_gradebooks(tmp_path, export):
    @many_examples
    @given(st.data())
    def check_example(data):
        (tmp_path / "a.csv").write_bytes(corrupt_bytes(data, export))
        with suppress(GraderError):
            points = read_gradebook(tmp_path / "a.csv", ["Lab"], None).points
            assert points is None or points > 0

    check_example()


def test_malformed_gradescope_results(pool):
    result = Grader(load_compiled(), pool).grade(build_upload({"lab.py": build_sample_source()}))
    valid_document = json.loads(json.dumps(serialize_results(load_compiled(), result)))

    @many_examples
    @given(st.data())
    def check_example(data):
        with suppress(GraderError):
            assert (
                len(
                    read_stored_result(load_compiled(), mutate_json(data, valid_document)).exercises
                )
                == 15
            )

    check_example()


@pytest.fixture
def import_legacy_results(tmp_path):
    """A function that corrupts one overridden result of version 0.1.0 and imports the file."""
    import_results, (original,) = TARGETS["results"](tmp_path)

    def import_corrupted(corrupt_result):
        document = json.loads(original)
        corrupt_result(next(item for item in document["results"] if "before_override" in item))
        import_results(json.dumps(document).encode())
        return json.loads((tmp_path / "out/results.json").read_bytes())

    return import_corrupted


def test_legacy_result_without_a_score_is_rejected(import_legacy_results):
    with pytest.raises(GraderError, match="is damaged"):
        import_legacy_results(lambda result: result["before_override"].pop("score"))


@pytest.mark.parametrize("page", ["\0", "a" * 300, ".."], ids=["null byte", "too long", "parent"])
def test_legacy_result_with_an_invalid_page_is_imported(import_legacy_results, page):
    document = import_legacy_results(lambda result: result.update(page=f"feedback/{page}"))
    assert len(document["results"]) == 3


@pytest.mark.parametrize(
    "change_list", [list.pop, lambda items: items.append(items[0])], ids=["missing", "duplicate"]
)
def test_legacy_result_with_other_exercises_is_outdated(import_legacy_results, change_list):
    document = import_legacy_results(
        lambda result: change_list(result["before_override"]["exercises"])
    )
    assert any("earlier version" in notice for notice in document["notices"])
