"""Run the source of one test, and describe how it failed."""

import ast
import importlib
import io
import re
import sys
import textwrap
from contextlib import redirect_stdout, suppress
from types import CodeType
from typing import Any

from grader.engine.harness.calls import TimeoutInterrupt
from grader.engine.harness.proxies.student_client import TestAborted
from grader.engine.harness.statements import parse_statement, split_statements
from grader.engine.harness.testing.assertions import TestCompiler, format_value
from grader.engine.harness.testing.collection import iter_test_calls
from grader.engine.harness.testing.namespace import TestNamespace
from grader.engine.harness.testing.pytest_api import Failed, Skipped
from grader.engine.harness.testing.script import TestOutcome
from grader.model.suites import SuiteTest

_MAX_MESSAGE_LENGTH = 1500
_MAX_VALUE_COUNT = 6
_SCALAR_REPR = re.compile(r"np\.\w{3,10}\(([^()]{1,40})\)|np\.(True|False)_")


class TestExecution:
    """One run of `test` in `namespace`, which `compiler` knows by `test_id`."""

    def __init__(
        self, test: SuiteTest, namespace: TestNamespace, test_id: str, compiler: TestCompiler
    ) -> None:
        self._test = test
        self._namespace = namespace
        self._test_id = test_id
        self._compiler = compiler
        self._own_code: list[CodeType] = []  # its module's, and that of every function in it
        self._parameters: dict[str, Any] = {}
        self.error: BaseException | None = None
        self.failed_line = 0  # of the top-level statement that raised `error`

    def run(self) -> TestOutcome:
        """Return the outcome of the test's statements, and of the functions that it collects."""
        case_count = skipped_count = 0
        try:
            if self._test.is_doctest:
                return self._run_doctest()
            self._own_code = _list_code_objects(self._compile_source())
            exec(self._own_code[0], self._namespace.globals)
            for name in self._test.collected_names:
                for call in iter_test_calls(self._namespace.globals[name], self._namespace):
                    case_count += 1
                    self._parameters = call.parameters
                    try:
                        call.run()
                    except BaseException as error:
                        if not _is_skip(error):
                            raise
                        skipped_count += 1
        except (TimeoutInterrupt, KeyboardInterrupt):
            raise
        except BaseException as error:
            if _is_skip(error):
                return TestOutcome(True, 1, is_skipped=True)
            self.error = error
            return self._describe_failure(error)
        return TestOutcome(True, skipped_count, is_skipped=0 < skipped_count == case_count)

    def _compile_source(self) -> Any:
        try:
            return self._compiler.compile_step(self._test_id, self._test.source)
        except SyntaxError:
            return self._compiler.compile_step(self._test_id, _translate_magics(self._test.source))

    def _run_doctest(self) -> TestOutcome:
        """Run every example, since later tests may need their names. Return the first failure."""
        doctest = importlib.import_module("doctest")
        failures = []
        for example in doctest.DocTestParser().get_examples(self._test.source):
            flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
            flags |= sum(flag for flag, is_set in example.options.items() if is_set)
            if flags & doctest.SKIP:
                continue
            output, expected = io.StringIO(), example.want
            location = {"statement": example.source.strip(), "line": example.lineno + 1}
            try:
                with redirect_stdout(output):
                    example_id = f"{self._test_id} example {example.lineno}"
                    code = self._compiler.compile_step(example_id, example.source, "single")
                    # A notebook's kernel has a hook that does not print the value.
                    displayhook, sys.displayhook = sys.displayhook, sys.__displayhook__
                    try:
                        exec(code, self._namespace.globals)
                    finally:
                        sys.displayhook = displayhook
            except Exception as error:
                if example.exc_msg is None:
                    failures.append(self._describe_failure(error)._replace(**location))
                    continue
                # A module prefix and the exact message differ between the sandbox and Python.
                output = io.StringIO(type(error).__name__)
                expected = example.exc_msg.partition(":")[0].strip().rpartition(".")[2]
            actual, expected = (
                _SCALAR_REPR.sub(r"\1\2", text) for text in (output.getvalue(), expected)
            )
            if not doctest.OutputChecker().check_output(expected, actual, flags):
                message = f"Expected:\n{expected.rstrip()}\nGot:\n{actual.rstrip() or 'nothing'}"
                failures.append(
                    TestOutcome(False, message=message[:_MAX_MESSAGE_LENGTH])._replace(**location)
                )
        return failures[0] if failures else TestOutcome(True)

    def _describe_failure(self, error: BaseException) -> TestOutcome:
        """Return the outcome for `error`, at the innermost line of this test that it passed."""
        line = 0
        traceback = error.__traceback__
        while traceback:
            code = traceback.tb_frame.f_code
            if any(code is own_code for own_code in self._own_code):
                line = traceback.tb_lineno
                if code.co_name == "<module>":
                    self.failed_line = line
            traceback = traceback.tb_next
        first_line, statement = _find_statement(self._test.source, line)
        values = self._parameters | self._namespace.recorded_values.get(
            (self._test_id, first_line), {}
        )
        texts: list[list[str]] = []
        message = ""
        with suppress(Exception, TestAborted):  # a value's text may be a request that fails
            message = str(error).strip()[:_MAX_MESSAGE_LENGTH]
            for expression, value in values.items():
                if len(texts) < _MAX_VALUE_COUNT and (text := format_value(value)):
                    texts.append([expression, text])
        student_failure = vars(error).get("student_failure")
        is_undefined = isinstance(error, NameError) and not student_failure
        return TestOutcome(
            has_passed=False,
            statement=statement,
            line=first_line,
            exception_type=""
            if isinstance(error, AssertionError | Failed)
            else type(error).__name__,
            message=message,
            values=texts,
            undefined_name=getattr(error, "name", None) or "" if is_undefined else "",
            student_failure=student_failure,
        )


def _list_code_objects(module_code: CodeType) -> list[CodeType]:
    """Return `module_code`, and then all code that is nested in it."""
    code_objects = [module_code]
    for code in code_objects:  # the loop appends to `code_objects`
        code_objects += [item for item in code.co_consts if isinstance(item, CodeType)]
    return code_objects


def _is_skip(error: BaseException) -> bool:
    return isinstance(error, Skipped) or type(error).__module__ == "unittest.case"


def _translate_magics(source: str) -> str:
    """Return `source` as Python, with each statement still on its line."""
    lines: list[str] = []
    for statement in split_statements(source, parse_statement):
        lines += [""] * (statement.line - 1 - len(lines)) + statement.text.rstrip().split("\n")
    return "\n".join(lines)


def _find_statement(source: str, line: int) -> tuple[int, str]:
    """Return the first line and the text of the innermost statement at `line` of `source`."""
    first, last = line, line
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):  # breadth first, so the innermost comes last
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
                first, last = node.lineno, node.end_lineno or line
    return first, textwrap.dedent("\n".join(source.split("\n")[max(first - 1, 0) : last]))
