"""Every regular expression in the package takes time linear in the length of its input."""

import ast
import importlib
import re
import signal
import string
import sys
from itertools import product

import pytest

from grader.util.paths import PACKAGE_DIRECTORY
from tests.support import require_available

regex_parser = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
regex_compiler = importlib.import_module(
    "re._compiler" if sys.version_info >= (3, 11) else "sre_compile"
)
MATCH_METHODS = {"match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "split"}
# Pairs of input length and CPU timeout. At the second length a linear pattern takes milliseconds,
# and a quadratic one takes seconds.
TRIALS = ((4000, 0.002), (60_000, 0.2))


def find_pattern_uses(path):
    """Yield the line, compiled pattern and match method of each use of `re` in file `path`."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        module_name, _, function = ast.unparse(call.func).rpartition(".")
        if module_name != "re" or function not in MATCH_METHODS | {"compile"}:
            continue
        methods = find_applied_methods(call, nodes) if function == "compile" else {function}
        for source in list_pattern_sources(call.args[0], path, nodes):
            for method in methods:
                yield call.lineno, re.compile(source, evaluate_flags(call)), method


def evaluate_flags(call):
    """Return the sum of the `re` flags among the arguments of `call`."""
    arguments = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    sources = map(ast.unparse, arguments)
    return sum(eval(source) for source in sources if source.startswith("re.") and "(" not in source)


def find_applied_methods(compile_call, nodes):
    """Return the methods that the module `nodes` calls on the result of `compile_call`.

    A pattern that is only passed around is tested with the most demanding method.
    """
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    variables = [ast.unparse(node.targets[0]) for node in assignments if node.value is compile_call]
    attributes = (n for n in nodes if isinstance(n, ast.Attribute) and n.attr in MATCH_METHODS)
    return {node.attr for node in attributes if ast.unparse(node.value) in variables} or {"findall"}


def list_pattern_sources(expression, path, nodes):
    """Return the strings that `expression`, one of the `nodes` of the module `path`, may be.

    A local variable may be any string of the module that looks like a pattern.
    """
    parts = path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
    module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
    try:
        return [eval(ast.unparse(expression), vars(module))]
    except NameError:
        if isinstance(expression, ast.JoinedStr):
            return ["".join(v.value if type(v) is ast.Constant else "x" for v in expression.values)]
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str) and is_repeating_pattern(value)]


def is_repeating_pattern(text):
    """Return whether `text` is a valid regular expression with a `*` or `+` quantifier."""
    if not re.search(r"[.\])\\][a-zA-Z]?[*+]", text):
        return False
    try:
        re.compile(text)
    except re.error:
        return False
    return True


class WorstCaseGenerator:
    """Derives from `pattern` the inputs that are likely to make it backtrack."""

    def __init__(self, pattern):
        source = pattern.pattern
        if isinstance(source, bytes):
            source = source.decode("latin-1")
        self.tree = regex_parser.parse(source, pattern.flags & ~re.ASCII)
        self.alphabet = list(dict.fromkeys("a0 \n_.1A" + source))
        self.inputs = set()

    def generate_inputs(self):
        """Return pairs of a prefix and a unit to repeat after it."""
        self.sample_sequence(self.tree, "")
        self.inputs |= {("", prefix + unit) for prefix, unit in self.inputs}
        return sorted((prefix, unit) for prefix, unit in self.inputs if unit)

    def sample_sequence(self, items, prefix):
        """Return some strings that the parsed `items` match, when they follow `prefix`."""
        text, variants = "", []
        for opcode, operand in items:
            first, *others = self.sample_item(str(opcode), operand, prefix + text) or [""]
            variants = [variant + first for variant in variants]
            variants += [text + other for other in others]
            text += first
            self.inputs.add(("", prefix + text))
        return [text, *variants[:8]]

    def sample_item(self, opcode, operand, prefix):
        """Return some strings that the item of `opcode` and `operand` matches after `prefix`."""
        if opcode.endswith("_REPEAT"):
            minimum, maximum, body = operand
            samples = self.sample_sequence(body, prefix)
            if maximum > 1000:
                self.inputs.update((prefix, sample) for sample in samples if sample)
            return [samples[0] * max(1, min(minimum, 100)), *samples[1:], ""]
        if opcode in ("SUBPATTERN", "BRANCH"):
            branches = operand[1] if opcode == "BRANCH" else [operand[3]]
            return [text for branch in branches for text in self.sample_sequence(branch, prefix)]
        if opcode == "LITERAL":
            return [chr(operand)]
        if opcode in ("NOT_LITERAL", "IN", "ANY"):
            item = (getattr(regex_parser, opcode), operand)
            matcher = regex_compiler.compile(regex_parser.SubPattern(self.tree.state, [item]))
            return list(filter(matcher.match, self.alphabet))[:6]
        if opcode in ("ASSERT", "ASSERT_NOT"):
            self.sample_sequence(operand[1], prefix)
        return [""]


def exceeds_timeout(pattern, method, text, timeout_seconds):
    """Return whether `method` of `pattern` takes more than `timeout_seconds` of CPU on `text`."""

    def raise_timeout(*_):
        raise TimeoutError

    if isinstance(pattern.pattern, bytes):
        text = text.encode("latin-1", "replace")
    previous_handler = signal.signal(signal.SIGVTALRM, raise_timeout)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, timeout_seconds)
        getattr(pattern, method if method in ("match", "fullmatch", "search") else "findall")(text)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except TimeoutError:
        return True
    finally:
        signal.signal(signal.SIGVTALRM, previous_handler)
    return False


def find_slow_input(pattern, method):
    """Return a description of an input on which `method` of `pattern` is superlinear, or ""."""
    require_available(hasattr(signal, "setitimer"), "a CPU timer")
    inputs = WorstCaseGenerator(pattern).generate_inputs()
    for (prefix, unit), suffix in product(inputs, ["", "\0!", 2 * string.punctuation]):
        if all(
            exceeds_timeout(
                pattern, method, prefix + unit * (length // len(unit)) + suffix, timeout
            )
            for length, timeout in TRIALS
        ):
            return f"{prefix!r} + {unit!r} * n + {suffix!r}"
    return ""


def test_every_pattern_is_linear():
    use_count, failures = 0, []
    for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")):
        if "import re\n" not in path.read_text("utf-8"):
            continue
        for line, pattern, method in find_pattern_uses(path):
            use_count += 1
            if slow_input := find_slow_input(pattern, method):
                failures.append(f"{path}:{line} {pattern.pattern} on {slow_input}")
    assert use_count > 20
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(("pattern", "method"), [(r"(?:\s*#.*)*x", "match"), (r"\w+=", "search")])
def test_a_superlinear_pattern_is_detected(pattern, method):
    assert find_slow_input(re.compile(pattern), method)
