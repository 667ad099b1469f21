"""Definitions, uses and slices, checked directly on small programs."""

import ast
import subprocess
import sys

import pytest

from grader.engine import name_analysis
from grader.engine.name_analysis import (
    UNKNOWN_STATE,
    NameUsage,
    build_dependency_graph,
    compute_backward_slice,
    find_assigned_names,
    find_bound_names,
    find_declared_names,
    find_defined_names,
    find_global_reads,
    find_global_writes,
    find_shadowing_names,
    find_variables,
    select_required_statements,
)
from tests.scaling import assert_linear_growth, repeat_template


def parse_statement(source):
    (statement,) = ast.parse(source).body
    return statement


def analyze_statements(sources):
    return [NameUsage(ast.parse(source)) for source in sources]


@pytest.mark.parametrize(
    ("source", "declared", "defined", "bound"),
    [
        ("def f(x):\n    y = x", "f", "f", "f"),
        ("async def f(): pass", "f", "f", "f"),
        ("class A:\n    size = 1", "A", "A", "A"),
        ("import scipy.linalg, numpy as np", "scipy np", "scipy np", "scipy np"),
        ("from math import pi, tau as t", "pi t", "pi t", "pi t"),
        ("a, b = c", "", "a b", "a b"),
        ("a: int = c", "", "a", "a"),
        ("table[0] = c", "", "table", ""),
        ("a += c", "", "", "a"),
        ("for i in c:\n    total = i", "", "", "i total"),
        ("print(c)", "", "", ""),
    ],
)
def test_names_that_a_statement_introduces(source, declared, defined, bound):
    statement = parse_statement(source)
    assert find_declared_names(statement) == declared.split()
    assert find_defined_names(statement) == set(defined.split())
    assert find_bound_names(statement) == set(bound.split())


def test_an_exception_handler_declares_its_name():
    named, unnamed = parse_statement("try: 1\nexcept A as error: 2\nexcept B: 3").handlers
    assert find_declared_names(named) == ["error"]
    assert find_declared_names(unnamed) == []


def test_assigned_names_exclude_items_and_attributes():
    assert find_assigned_names(parse_statement("a = b, c[0], d.e = f")) == ["a", "b"]


def test_variables_list_parameters_first_and_once():
    function = parse_statement("def f(x):\n    y = x\n    x = g(lambda z: y)")
    assert find_variables(list(ast.walk(function))) == ["x", "z", "y"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(x):\n    import os\n    def g(): pass\n    y = z", {"x", "os", "g", "y"}),
        ("def f():\n    global y\n    y = 1", set()),
        ("f = lambda x: f(x)", {"x"}),
    ],
)
def test_shadowing_names(source, expected):
    assert find_shadowing_names(parse_statement(source)) == expected


@pytest.mark.parametrize(
    ("source", "reads", "writes"),
    [
        ("x = x + y", {"x", "y"}, {"x"}),
        ("for i in items:\n    last = i", {"items"}, {"i", "last"}),
        ("def f(items):\n    return [n for n in items], n", {"n"}, {"f"}),
    ],
)
def test_globals_of_compiled_code(source, reads, writes):
    code = compile(source, "<test>", "exec")
    assert find_global_reads(code) == reads
    assert find_global_writes(code) == writes


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = y + 1", {"binds": {"x"}, "reads": {"y"}}),
        ("x += 1", {"binds": {"x"}, "reads": {"x"}}),
        ("del x", {"binds": {"x"}}),
        ("import a.b", {"binds": {"a"}}),
        ("x = [i for i in y]", {"binds": {"x"}, "reads": {"y"}}),
        ("x.rows[0] = 1", {"mutates": {"x"}, "reads": {"x"}}),
        ("x = y", {"binds": {"x"}, "reads": {"y"}, "may_mutate": {"y"}}),
        ("x.extend(y)", {"reads": {"x", "y"}, "may_mutate": {"x", "y"}}),
        ("print(x)", {"reads": {"print", "x"}}),
        ("x = y.readline()", {"binds": {"x"}, "reads": {"y"}, "may_mutate": {"y"}}),
        ("x = next(y)", {"binds": {"x"}, "reads": {"next", "y"}, "may_mutate": {"y"}}),
        ("for x in y: pass", {"binds": {"x"}, "reads": {"y"}}),
        ("for x in y: break", {"binds": {"x"}, "reads": {"y"}, "may_mutate": {"y"}}),
        ("x = open('a')", {"binds": {"x"}, "reads": {"open"}, "mutates": {UNKNOWN_STATE}}),
    ],
)
def test_immediate_effects(source, expected):
    effects = vars(NameUsage(ast.parse(source)).immediate)
    assert {effect: names for effect, names in effects.items() if names} == expected


def test_a_function_body_is_deferred_but_its_defaults_and_decorators_are_not():
    source = "@wrap\ndef f(x=default):\n    global count\n    count = y = x + step"
    usage = NameUsage(ast.parse(source))
    assert usage.immediate.reads == {"wrap", "default"}
    assert usage.immediate.binds == {"f"}
    assert usage.deferred.reads == {"step"}
    assert usage.deferred.binds == {"count"}


# Each program is a list of statements. Those that start with "-" are not in the slice for `answer`.
SLICES = {
    "unrelated statement": ["a = 1", "-b = 2", "answer = a + 1", "-print(answer)"],
    "write after the read": ["a = 1", "answer = a + 1", "-a = 2"],
    "function reads the final value": ["a = 1", "def answer(): return a", "a = 2"],
    "local shadows a global": ["-a = 1", "def answer(a): return a"],
    "reordered cells": ["answer = a + 1", "a = 1"],
    "item assignment": ["answer = [0]", "answer[0] = 1"],
    "method call": ["answer = []", "answer.append(1)"],
    "mutation through an alias": ["answer = []", "alias = answer", "alias.append(1)"],
    "call does not mutate a function": ["def answer(): pass", "-answer()"],
    "global state": ["import random", "random.seed(1)", "answer = 1"],
    "indirect call that writes a global": [
        "def set_up():\n    global answer\n    answer = 1",
        "def main(): return set_up()",
        "status = main()",
        "-other = 2",
    ],
}


@pytest.mark.parametrize("program", SLICES.values(), ids=SLICES)
def test_backward_slice(program):
    usages = analyze_statements(source.removeprefix("-") for source in program)
    expected = {index for index, source in enumerate(program) if not source.startswith("-")}
    assert compute_backward_slice(["answer"], usages) == expected


def test_required_statements_are_transitive_and_in_file_order():
    body = ast.parse(
        "import numpy as np\n"
        "def answer(x): return helper(x)\n"
        "x = 1\n"
        "def helper(y): return np.sum(y) * SCALE + answer(0)\n"
        "def unused(): return answer(x)\n"
        "SCALE = 2\n"
    ).body
    assert [node.lineno for node in select_required_statements(["answer"], body)] == [1, 2, 4, 6]


def test_a_dependency_graph_is_breadth_first_and_allows_cycles():
    edges = {"a": ["b", "c"], "b": ["d"], "c": ["a"], "d": [], "unreachable": ["a"]}
    assert list(build_dependency_graph(["a"], edges.__getitem__)) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    "template",
    [
        "x{next} = x{i} + 1\n",
        "x0 = x0 + {i}\n",
        "def x{i}(): return x{next}()\n",
        "def f{i}():\n    global x0\n    x0 = f{next}()\nf{i}()\n",
    ],
    ids=["chain of variables", "one variable", "chain of functions", "chain of writers"],
)
def test_slices_take_linear_time(template):
    def compute_slices(count):
        body = ast.parse(repeat_template(template, count)).body
        names = ["x0", f"x{count}"]
        usages = [NameUsage(ast.Module([statement], [])) for statement in body]
        assert len(compute_backward_slice(names, usages)) >= count
        select_required_statements(names, body)

    assert_linear_growth(compute_slices)


def test_only_the_standard_library_is_needed():
    # -I and -S leave neither the project nor site-packages on the path.
    subprocess.run([sys.executable, "-I", "-S", name_analysis.__file__], check=True)
