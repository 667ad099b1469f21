"""Which lines the feedback points at, and which repairs earn credit."""

import pytest

GUESSES = ("one = W @ h", "two = W @ h + b", "three = np.cos(b)")
BRANCHING_SOLVE = """\
def solve(A, y):
    x = np.linalg.solve(A, y)
    if y.max() > 50:
        print('large')
        x = np.sin(x)
        x = np.arctan(x)
    return x"""
SORTED_EIGEN = """\
def eigen(H):
    w, V = np.linalg.eigh(H)
    order = np.argsort(-w)
    w = w[order]
    V = V[order]
    return w, V"""


def test_edit_that_disables_a_sound_line_ranks_below_the_real_repair(grade_answer):
    assert grade_answer("eigen", SORTED_EIGEN).line == 6


def test_needless_step_ranks_above_an_edit_that_cancels_it(grade_affine):
    assert grade_affine("h = h[::-1] * 1", "s = W @ h", "return s + b").line == 3


def test_debugging_print_is_not_the_location(grade_affine):
    result = grade_affine("s = W @ h + b", "print(s)", "return b")
    assert result.line == 5
    assert result.score == 2


def test_print_instead_of_return_earns_credit_without_a_location(grade_affine):
    result = grade_affine("print(W @ h + b)")
    assert result.score == 2
    assert result.line == 0
    assert "returns nothing" in result.feedback


@pytest.mark.parametrize(
    "statements",
    [
        ("s = 2 * (W @ h)", "return s - b / 1"),  # two terms
        ("s = h @ W", "return -(s + b)"),  # the first fault raises
    ],
)
def test_two_faults_are_both_located(grade_affine, statements):
    result = grade_affine(*statements)
    assert result.score == 1
    assert "Look at line 3 and line 4: a small change in each" in result.feedback


def test_fault_that_is_repeated_names_each_line(grade_affine):
    result = grade_affine(
        "s = W[:1] @ h + b[:1] + 1", "t = W[1:] @ h + b[1:] + 1", "return [*s, *t]"
    )
    assert result.score == 2
    assert "line 3 and line 4" in result.feedback


def test_term_that_belongs_outside_a_loop_is_located(grade_affine):
    result = grade_affine(
        "s = np.zeros(len(b))",
        "for j in range(len(h)):",
        "    s += W[:, j] * h[j] + b",
        "return s",
    )
    assert (result.line, result.score) == (5, 2)


def test_known_mistake_gets_its_line_and_the_slip_credit(grade_affine):
    result = grade_affine("s = W @ h", "return s - b")
    assert (result.mistake, result.line, result.score) == ("subtracted", 4, 2)
    assert result.feedback.startswith("You subtract b.\nLook at line 4")
    assert "25%" not in result.feedback


def test_known_mistake_without_a_repair_keeps_its_own_credit(grade_affine):
    result = grade_affine("return eval('W @ h - b')")
    assert (result.mistake, result.line, result.score) == ("subtracted", 0, 1)


@pytest.mark.parametrize(
    "statements",
    [
        (*GUESSES, "zero = np.zeros(len(b))", "return zero"),
        (*GUESSES, "print(one, two, three)", "return W[:, 0] * b"),
        (*GUESSES, "return missing"),
        ("guesses = [W @ h - 2 * b, W @ h + b, np.sin(b)]", "return guesses[2]"),
        ("return [W @ h - 2 * b, W @ h + b, np.sin(b)][2]",),
        ("k = 2", "if k == 0: return W @ h * b", "if k == 1: return W @ h + b", "return W[:, 0]"),
        ("W @ h * b", "W @ h + b", "return W[:, 0]"),
    ],
)
def test_choice_among_unused_results_earns_nothing(grade_affine, statements):
    result = grade_affine(*statements)
    assert (result.score, result.line, result.repair) == (0, 0, "")


def test_choice_among_the_results_of_a_helper_earns_nothing(grade_answer):
    code = (
        "def guess(W, h, b):\n    return [W @ h * b, W @ h + b, np.sin(b)]\n"
        "def affine(W, h, b):\n    return guess(W, h, b)[2]"
    )
    assert grade_answer("affine", code).score == 0


@pytest.mark.parametrize(
    "statements",
    [
        ("s = W @ h", "t = s + b", "return s"),
        ("norm = np.sqrt(h @ h)", "trace = W.sum() * 2", "return W @ h + 2 * b"),
        ("s = W @ h + b", "norm = np.sqrt(s @ s)"),
    ],
)
def test_slip_beside_unused_scratch_work_keeps_its_credit(grade_affine, statements):
    assert grade_affine(*statements).score == 2


def test_edit_that_fixes_only_one_group_gives_a_line_but_no_credit(grade_answer):
    code = "def solve(A, y):\n    y = y % 71 if y[0] > 9 else y\n    y = np.fmod(y, 37)\n"
    result = grade_answer("solve", code + "    return np.linalg.solve(A.T, y)")
    assert (result.line, result.score, result.repair) == (5, 0, "")
    assert "fixes some of the cases that fail" in result.feedback


def test_edit_that_disables_a_branch_points_into_it_and_not_at_its_condition(grade_answer):
    result = grade_answer("solve", BRANCHING_SOLVE)
    assert (result.line, result.score) == (6, 2)
    assert "if they did not take that branch" in result.feedback


def test_branch_that_only_failing_cases_reach_is_named(grade_answer):
    code = BRANCHING_SOLVE + "[: len(y)] * (y.max() < 40) * (y[0] < 30)"
    result = grade_answer("solve", code)
    assert "The practice cases that fail all reach line 6, and those that pass" in result.feedback
    assert (result.line, result.code.fault_line) == (0, 6)


def test_missing_statement_is_not_called_a_change_of_a_sound_line(grade_affine):
    result = grade_affine("s = W @ h", "for i in range(len(b)):", "    s[i] += b[i]")
    assert "Look at line 4: one more statement, after the one that starts" in result.feedback
