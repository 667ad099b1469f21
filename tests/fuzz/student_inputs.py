"""Fuzz targets for input from students: their files, and the output of their processes."""

import json
from contextlib import suppress
from functools import partial

import grader
from grader.course.loader import Course
from grader.course.samples import generate_sample_source
from grader.engine.assessor import Assessor
from grader.engine.harness.in_process import run_in_process
from grader.engine.harness.protocol import Program
from grader.engine.harness.statement_analysis import analyze_statement
from grader.engine.harness.statements import PARSE_ERRORS, compile_statement, split_statements
from grader.engine.name_analysis import compute_backward_slice
from grader.engine.plan import build_plan
from grader.engine.repair.target import RepairTarget
from grader.engine.sandbox.process import ProcessState
from grader.engine.sandbox.session import Session
from grader.engine.submission.upload import build_submission, unpack_files
from grader.errors import InvalidSubmissionError
from grader.model.result_json import serialize_result
from grader.model.results import Status
from grader.model.submission import Submission
from grader.util.archives import build_zip
from grader.util.markdown import render_untrusted_markdown
from tests.support import LAB, ROOT, build_sample_source, build_upload, load_compiled

EXAM = "unit-5-exam"
COURSES_BY_ASSIGNMENT = {
    LAB: ROOT,
    EXAM: ROOT,
    "matrix-algorithms": ROOT / "docs/cookbook",
    "plain-python": ROOT / "docs/cookbook",
}
MAX_SEED_REPLY_BYTES = 6000
SCRIPT_SEEDS = [
    b"import numpy as np\nfrom helper import *\n\n@wraps(f)\ndef train(t, y: int = 1):\n"
    b'    """Fit."""\n    for i in range(3):\n        y = y + g(t).T @ y[:, i]\n    return y\n'
    b"g = lambda t: [x for x in t]\nclass A:\n    def f(self):\n        return self.f()\n"
    b"q_outer_shape = (3, 7)\nif __name__ == '__main__':\n    train = 1\nelse:\n    pass\n",
    b"# coding: latin-1\n>>> def train(t, y):\n...     return t\n%run other.ipynb\n!pip list\n"
    b"x = %time f(\n1)\ntry:\n    del train\nexcept E as e:\n\tf'{x!r:{y}}'\nnp.dot?\n",
    b"app = marimo.App()\nwith app.setup:\n    import marimo as mo\n@app.cell\ndef _(np):\n"
    b"    _x = 1\n    return (x,)\n@app.function\ndef train(t, y):\n    return t\n",
    b"#!/usr/bin/env python\n# In[1]:\nget_ipython().run_cell_magic('writefile', 'a.py', 'x = 1')\n"
    b"# %%\n# Commented out IPython magic to ensure Python compatibility.\n# %%time\n"
    b"# def train(t, y):\n#     return 1\n",
    b"def train(t, y): 1\ndef shifted_design(t, s):\n    return t\n"
    b"# Your answer to `why_it_diverges` Keep this line.\n"
    b"why_it_diverges = r'''\nAs $\\eta$.\n'''\n"
    b"# End of your answer to `why_it_diverges`\n",
]
NOTEBOOK_CELLS = [
    ("code", "%%writefile -a helper.py\nx = 1\n"),
    ("code", "  def train(t, y):\n    s = '''\n"),
    ("code", "%%time\ndef shifted_design(t, s):\n    return t"),
    ("markdown", "Your answer to `why_it_diverges`\nSo.\nEnd of your answer to `why_it_diverges`"),
]


def read_upload(files):
    """Return `files` as a submission to the lab, after parsing them for the exam's free text."""
    contents, problems = unpack_files(build_upload(files))
    with suppress(InvalidSubmissionError):
        build_submission(contents, problems, load_compiled(EXAM))
    return build_submission(contents, problems, load_compiled())


def parse_file_list(data):
    """Return the contents, by path, of the files that `data` lists.

    Each line is a path, and optionally a tab and the file's text with | for each newline.
    """
    files = {}
    for index, line in enumerate(data.split(b"\n")):
        path, _, text = line.partition(b"\t")
        if path and path.strip(b"\0") == path:
            content = text.replace(b"|", b"\n") or b"def train(t, y): %d" % index
            files[path[:20_000].decode(errors="replace")] = content
    return files


def execute_source(source, assignment):
    """Run the tasks of `assignment` on the trusted `source` in this process; return the log."""
    namespace = {}
    exec(source, namespace)
    return run_in_process(build_plan(assignment).tasks, namespace, lambda filename: None, 60)


def assert_valid_result(assessor, submission, log):
    """Assert that `assessor` gives `submission` and `log` scores in range, and valid JSON."""
    result = assessor.assess(submission, log)
    for exercise in result.exercises:
        if exercise.status is not Status.AWAITING_MANUAL_GRADE:
            assert 0 <= exercise.score <= exercise.max_score
    result_json = serialize_result(assessor.assignment, result)
    json.dumps(result_json, allow_nan=False, ensure_ascii=False).encode()


def create_several_target(directory):
    """Fuzz the choice of the main file in an upload of several files, loose and in a zip."""

    def process_input(data):
        with suppress(InvalidSubmissionError):
            read_upload(parse_file_list(data))
        read_upload({"a.zip": build_zip(parse_file_list(data))})

    notebook = json.dumps({"cells": [{"cell_type": "code", "source": "def train(t, y): 1"}]})
    return process_input, [
        b"lab.py\nlab (1).py\nold/fixed_hidden_layer.py\nhelper.py\tx = 1\ndata.csv\t1,2",
        b"a/lab.ipynb\t%s\na/lab.py\tfrom b.c import *|import d\na/b/c.py\na/d.py"
        % notebook.encode(),
        b"lab.py.txt\ncheck.py\n_checker/a.py\n.ipynb_checkpoints/a.py\nenv/pyvenv.cfg\nenv/a.py",
    ]


def create_script_target(directory):
    """Fuzz every static analysis of a Python file."""
    assessor = Assessor(load_compiled())
    wrong_source = build_sample_source() + "def train(t, y):\n    return 2 * y\n"
    log = execute_source(wrong_source, load_compiled())
    judge = assessor.exercise_judges["train"]

    def process_input(data):
        submission = read_upload({"lab.py": data, "helper.py": b"def g(t):\n    return t\n"})
        statements = list(split_statements(submission.source, compile_statement))
        line_numbers = [statement.line for statement in statements]
        assert line_numbers == sorted(set(line_numbers))
        compute_backward_slice(["train"], list(map(analyze_statement, statements)))
        assert_valid_result(assessor, submission, log)
        context = assessor.create_context(submission, log)
        definitions = judge.get_answer_source(context).definitions
        context.sources.find_recursion(definitions, must_be_certain=False)
        context.sources.find_certain_dependencies("train", "", 1)
        with suppress(*PARSE_ERRORS):
            target = RepairTarget(submission, context.sources, definitions, ())
            program = target.build_setup_program(Program("", "", False, False, (), ()))
            target.compute_cache_key(program)

    return process_input, SCRIPT_SEEDS


def create_notebook_target(directory):
    """Fuzz the notebook parser, with seeds in nbformat 4 and 3."""
    cells = [
        {"cell_type": cell_type, "source": source.splitlines(True)}
        for cell_type, source in NOTEBOOK_CELLS
    ]
    notebooks = [
        {"cells": cells, "nbformat": 4},
        {"worksheets": [{"cells": [{"cell_type": "code", "input": ["def train(t, y):", " 1"]}]}]},
    ]
    seeds = [json.dumps(notebook, indent=0).encode() for notebook in notebooks]
    return lambda data: read_upload({"lab.ipynb": data}), seeds


def create_archive_target(directory):
    """Fuzz the readers of zips and of documents that may contain code."""

    def process_input(data):
        for name in ("a.zip", "a.docx", "a.pdf", "a.html", "a.txt"):
            with suppress(InvalidSubmissionError):
                read_upload({name: data, "b.py": b"x = 1"})

    inner_zip = build_zip({"x/a.py": b"def train(t, y): pass"})
    return process_input, [
        inner_zip,
        build_zip({"a.zip": inner_zip, "b/c.ipynb": b"{}"}),
        build_zip({"word/document.xml": b"<w:p><w:t>def train(t, y):</w:t></w:p>"}),
        b"%PDF-1.4\n(def train(t, y):)",
        b"<html><span>def</span> train(t)",
        b"{\\rtf1 def}",
    ]


class FakeProcess:
    """A sandbox process that writes `output` for every request. A "!" in it makes it exit."""

    def __init__(self, output):
        self.output = output

    def read_log(self):
        return self.output + b"\n"

    def wait(self, seconds):
        return ProcessState.EXITED if b"!" in self.output else ProcessState.DONE

    def get_cpu_seconds(self):
        return 0.0

    def send(self, request=b"", dump_stack=False):
        pass

    terminate = close = send


def iter_log_seeds(assignment, source):
    """Yield process outputs for `assignment`: a crash, and replies of `source` and a wrong file."""
    function_names = build_plan(assignment).functions
    name = function_names[0]
    error = {"type": "NameError", "message": "name 'x' is not defined", "file": "", "line": 3}
    load_report = {
        "problems": [error | {"statement": 1, "names": [name]}],
        "functions": ["f"],
        "variables": ["x"],
        "answers": {name: {"file": "", "line": 1, "uses": function_names[1:2]}},
    }
    prefix = f"{assignment.id}\nS 0 0.1\nE {name} 2 5\nC 1\nL  {json.dumps(load_report)}\n".encode()
    yield prefix + f'S practice:{name} 0.2\nM\n  File "<submission>", line 3 in {name}!'.encode()
    wrong_function = f"def {name}(a, *rest, **more):\n    a += 1\n    return a @ [rest]\n"
    for text in (source, source + wrong_function):
        for task_id, reply in execute_source(text, assignment).replies.items():
            if len(reply) < MAX_SEED_REPLY_BYTES:
                yield prefix + b"R %s %s" % (task_id.encode(), reply)


def create_log_target(directory):
    """Fuzz the parser of process output. An input's first line is the id of its assignment."""
    contexts = {}
    seeds = set()
    for assignment_id, course in COURSES_BY_ASSIGNMENT.items():
        assignment = grader.load(assignment_id, course)
        source = generate_sample_source(Course(course).load_assignment(assignment_id), {})
        correct_replies = execute_source(source, assignment).replies
        context = Assessor(assignment), build_plan(assignment), source, correct_replies
        contexts[assignment_id.encode()] = context
        seeds.update(iter_log_seeds(assignment, source))

    def process_input(data):
        assignment_id, _, output = data.partition(b"\n")
        if assignment_id not in contexts:
            return
        assessor, plan, source, correct_replies = contexts[assignment_id]
        program = Program(source, "a.py", False, False, plan.functions, plan.variables)
        session = Session(partial(FakeProcess, output), plan, program, ["helper.py"])
        log = session.run(assessor.is_correct)
        log.replies = correct_replies | log.replies
        assert_valid_result(assessor, Submission(source, "a.py"), log)

    return process_input, sorted(seeds)


def create_markdown_target(directory):
    """Fuzz the renderer of free-text answers."""

    def process_input(data):
        html = render_untrusted_markdown(data.decode(errors="replace"))
        assert not any(tag in html for tag in ("<script", "<img", "<a ")), html
        html.encode()

    return process_input, [
        b"*So* **that** `x`\n\n> - a\n> 1. b\n\n```\nc\n```\n[a](b) <script> &amp; &#35; _x_\n",
        rb"$\frac{a}{b}^2_i \left( -\sqrt[3]{x} \right) \text{<img &#60;} \quad \log x \char{1}$",
        rb"$$A = \begin{pmatrix} 1 & -2 \\ 3 & 4 \end{pmatrix} \color{red} \hspace{1em}$$",
    ]
