"""A small course with one practice bank and one graded quiz."""

import re
import textwrap

import numpy as np

from grader.services.access import load_actor
from grader.services.practice.problems import load_problem
from tests.web.support import extract_text, parse_html

BANK = "drills"
QUIZ = "quiz"
SUM_SPEC = """\
title: A sum
tags: {outcomes: [LO1]}
points: 1
vary: {a: 'rng.integers(1, 4000)', b: 'rng.integers(1, 4000)'}
question: number
statement: Add <<a>> and <<b>>.
answer: <<a + b>>
wrong: [{answer: <<a - b>>, why: You subtracted.}]
explanation: Count on from <<a>> to reach <<a + b>>.
"""
CORRECT_CODE = "def double(x):\n    return 2 * x\n"
FILES = {
    "exercises/course.yaml": (
        "format: 1\ntitle: Drills\nseed: 12345678901234\n"
        "outcomes: {LO1: Add., LO2: Multiply., LO3: Choose., LO4: Write.}\n"
    ),
    f"exercises/{BANK}/assignment.yaml": "title: Daily drills\npractice: true\n",
    f"exercises/{BANK}/q_sum.yaml": SUM_SPEC,
    f"exercises/{BANK}/q_product.yaml": """\
title: A product
tags: {outcomes: [LO2]}
points: 1
question: number
statement: Multiply 6 and 7.
answer: 42
explanation: Six sevens.
""",
    f"exercises/{BANK}/q_even.yaml": """\
title: An even number
tags: {outcomes: [LO3]}
points: 1
question: choice
statement: Which is even?
options: {a: {text: Two}, b: {text: Three, why: Three is odd.}}
answer: a
explanation: Two is twice one.
""",
    f"exercises/{BANK}/double.yaml": """\
title: Double a vector
tags: {outcomes: [LO2]}
points: 1
signature: double(x)
statement: Return twice `x`.
inputs: {x: {shape: [3]}}
""",
    f"solutions/{BANK}/double.py": '''\
from grader.authoring import mistake


def double(x):
    """Add the vector to itself."""
    return x + x


@mistake(credit=0.5)
def squared(x):
    """You square each entry."""
    return x * x
''',
    f"exercises/{QUIZ}/assignment.yaml": "title: The quiz\n",
    **{
        f"exercises/{QUIZ}/q_graded_{number}.yaml": f"""\
title: Graded question {number}
tags: {{outcomes: [LO{number}]}}
points: 1
question: number
statement: Name secret number {number}.
answer: {number}
explanation: It is {number}.
"""
        for number in (1, 2)
    },
}


def write_course(root, changed_files=None, base_files=FILES):
    """Write `base_files` and `changed_files`, by path, into `root`. None omits a file."""
    for name, text in (base_files | (changed_files or {})).items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, "utf-8")
    return root


def open_problem(client, outcome="LO1", kind=""):
    """Return the page of the next problem that `client` gets for `outcome`."""
    return client.get("/practice/next", query_string={"outcome": outcome, "kind": kind})


def read_terms(page):
    """Return the two numbers that the q_sum problem on `page` asks to add."""
    return tuple(map(int, re.search(r"Add (\d+) and (\d+)", extract_text(page)).groups()))


def submit_answer(client, page, answer, action="answer"):
    """Type `answer` into the one control of the problem on `page`, and press that button."""
    form = client.find_form(page, "/answer")
    name = parse_html(page).select_one('form [name^="answer."]')["name"]
    return form.submit(formaction=form.action.replace("answer", action), **{name: str(answer)})


def answer_sums(client, verdicts):
    """Answer a new q_sum problem for each of `verdicts`: correctly for "+", else by subtracting."""
    for verdict in verdicts:
        page = open_problem(client)
        first, second = read_terms(page)
        page = submit_answer(client, page, first + second if verdict == "+" else first - second)
    return page


def load_shown_problem(service, client, path):
    """Return the problem, with its key, that `client` is shown at the URL path `path`."""
    with service.offering.begin_read() as transaction:
        transaction.actor = load_actor(transaction, client.user_id)
        return load_problem(transaction, int(path.rpartition("/")[2])).problem


def type_key(problem):
    """Return the correct answer to `problem` as a student would type it, by field name."""
    control = problem.control
    if not problem.question:
        return {control.name: textwrap.dedent(problem.key_markdown)}
    key = problem.question.key.answer
    if control.is_multiline:
        return {control.name: "\n".join(", ".join(map(str, row)) for row in key)}
    entries = np.array(key, object).ravel()
    return dict(zip(control.field_names, map(str, entries), strict=True))


def read_levels(client):
    """Return what the practice page of `client` says of each outcome, in order."""
    return [element.text for element in parse_html(client.get("/practice")).select(".meter b")]
