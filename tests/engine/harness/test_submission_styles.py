"""Code that passes in a student's own environment earns full points. Samples are model-written."""

import json
import textwrap

import pytest

from tests.support import (
    build_sample_source,
    get_failed_exercises,
    index_exercises,
)

OTHER_ANSWERS = build_sample_source(design_matrix=None)
CORRECT_BODY = "return np.c_[np.ones(len(t)), np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)]"
CORRECT_ANSWER = f"def design_matrix(t):\n    {CORRECT_BODY}"
HELPER = "def sigma(z):\n    return np.tanh(z)"
USES_HELPER = (
    "def design_matrix(t):\n    return np.c_[t * 0 + 1, sigma(t), sigma(t - 1), sigma(t + 1)]"
)
USES_SHIFTS = (
    "def design_matrix(t):\n    return np.c_[t * 0 + 1, np.tanh(np.subtract.outer(t, SHIFTS))]"
)
SHIFTS = "SHIFTS = [0, 1, -1]"
MAIN_GUARD = 'if __name__ == "__main__":\n'


def serialize_notebook(*cells):
    cells = [{"cell_type": "code", "source": cell} for cell in cells]
    return json.dumps({"cells": cells, "nbformat": 4})


def build_notebook(*cells, **files):
    return {"a.ipynb": serialize_notebook(OTHER_ANSWERS, *cells)} | {
        f"{name}.py": text for name, text in files.items()
    }


def build_script(*parts):
    return {"a.py": "\n".join([OTHER_ANSWERS, *parts, ""])}


def indent_lines(*parts):
    return textwrap.indent("\n".join(parts), "    ")


def format_console_session(prompt, continuation):
    return (
        f"{prompt}def design_matrix(t):\n{continuation}    {CORRECT_BODY}\n{continuation.rstrip()}"
    )


def format_exported_magic(magic, body):
    name, _, line = magic.partition(" ")
    return f"get_ipython().run_cell_magic({name!r}, {line!r}, {body!r})"


def build_marimo_script(*cells):
    cells = [
        f"@app.cell\ndef _(\n    np,\n):\n{indent_lines(cell)}\n    return (\n        x,\n    )"
        for cell in cells
    ]
    head = "import marimo\napp = marimo.App()\nwith app.setup:\n    import numpy as np"
    return {"a.py": "\n\n".join([head, *cells, f"{MAIN_GUARD}    app.run()"])}


def build_legacy_notebook(keep_ends):
    cells = [
        {"cell_type": "code", "input": cell.splitlines(keep_ends)}
        for cell in (OTHER_ANSWERS, CORRECT_ANSWER)
    ]
    return {"a.ipynb": json.dumps({"worksheets": [{"cells": cells}]})}


def build_plotting_notebook(*lines):
    body = indent_lines(*lines, CORRECT_BODY)
    return build_notebook("import matplotlib.pyplot as plt", f"def design_matrix(t):\n{body}")


COLAB_HEADER = "# Commented out IPython magic to ensure Python compatibility.\n"
UNQUALIFIED_ANSWER = CORRECT_ANSWER.replace("np.", "")
SYNTAX_UPLOADS = {
    "a banner": build_script(CORRECT_ANSWER.replace(":\n", ":\n    " + "#" * 60 + "\n")),
    "comments, then an indented cell": build_notebook(
        "# x\n\n" * 60 + indent_lines(CORRECT_ANSWER)
    ),
    "%pylab": build_notebook("%pylab inline", UNQUALIFIED_ANSWER),
    "%run": build_notebook("%run tools.py", USES_HELPER, tools=f"import numpy as np\n{HELPER}"),
    "%run with options": build_notebook("%run -i './tools'", tools=f"1 / 0\n{CORRECT_ANSWER}"),
    "%run in a block": build_notebook("if True:\n    %run tools", tools=CORRECT_ANSWER),
    "run as an automagic": build_notebook("run tools.py", tools=CORRECT_ANSWER),
    "%run as a method call": build_notebook(
        "get_ipython().run_line_magic('run', 'tools')", tools=CORRECT_ANSWER
    ),
    "cells with open strings": build_notebook('"""', CORRECT_ANSWER, 'x = """'),
    "an import in an if": build_script(
        "if True:\n    import nope\n    from numpy import *", UNQUALIFIED_ANSWER
    ),
    "%run of itself": build_notebook("%run tools", tools=f"%run tools\n{CORRECT_ANSWER}"),
    "%run of a notebook": build_notebook("%run b.ipynb")
    | {"b.ipynb": serialize_notebook("%%time\n" + CORRECT_ANSWER)},
    "%run of a written file": build_notebook(f"%%writefile b.py\n{CORRECT_ANSWER}", "%run b.py"),
    "an appended file": build_notebook(
        "%%file b.py\nimport numpy as np", f"%%file -a b.py\n{CORRECT_ANSWER}", "from b import *"
    ),
    "a timed assignment": build_notebook("SHIFTS = %time [0, 1, -1]", USES_SHIFTS),
    "stacked cell magics": build_notebook(f"#@title x\n%%capture\n%%time\n{CORRECT_ANSWER}"),
    "magics in a function": build_notebook(
        CORRECT_ANSWER.replace(":\n", ":\n    x = !ls\n    %timeit 1\n")
    ),
    "a modulo operator at column 0": build_notebook(
        "!ls", "SHIFTS = [0, 3\n% 2,\n-1]", USES_SHIFTS
    ),
    ">>>": build_notebook(format_console_session(">>> ", "... ") + "\n>>> 1 + 1\n2"),
    ">>> in a script": build_script(format_console_session(">>> ", "... ")),
    "indented >>>": build_notebook(indent_lines(format_console_session(">>> ", "... "))),
    "In [1]:": build_notebook(format_console_session("In [1]: ", "   ...: ")),
    "a doctest": build_script(
        CORRECT_ANSWER.replace(":\n", ':\n    """\n>>> design_matrix = 1\n"""\n')
    ),
    "exported %%time": build_script(format_exported_magic("time", f"{HELPER}\n{USES_HELPER}\n")),
    "exported %%writefile and %run": build_script(
        format_exported_magic("writefile b.py", CORRECT_ANSWER),
        "get_ipython().run_line_magic('run', 'b.py')",
    ),
    "exported %pylab": build_script("get_ipython().magic('pylab inline')", UNQUALIFIED_ANSWER),
    "exported from Colab": build_script(
        COLAB_HEADER + textwrap.indent(f"%%time\n{CORRECT_ANSWER}", "# ")
    ),
    "a comment in an export": build_script(
        format_exported_magic("time", CORRECT_ANSWER), "# %time def design_matrix(t): 0"
    ),
    "format 3": build_legacy_notebook(True),
    "format 2": build_legacy_notebook(False),
    "marimo": build_marimo_script(
        USES_SHIFTS, "SHIFTS = B", "B = A", "A = [0, 1, -1]", OTHER_ANSWERS
    ),
    "marimo's private names": build_marimo_script(
        f"{HELPER}\n{USES_HELPER}".replace("sigma", "_f"), "def _f(z):\n    return z", OTHER_ANSWERS
    ),
    "IPython's display": build_notebook(
        "from IPython.display import clear_output",
        CORRECT_ANSWER.replace(":\n", ":\n    clear_output()\n"),
    ),
    "all under main": {
        "a.py": MAIN_GUARD
        + indent_lines(OTHER_ANSWERS, "x = (", CORRECT_ANSWER, "while True: pass")
    },
    "a constant under main": build_script(USES_SHIFTS, f"if '__main__' == __name__: {SHIFTS}"),
    "set up by main()": build_script(
        f"SHIFTS = None\ndef main():\n    global SHIFTS\n    {SHIFTS}",
        USES_SHIFTS,
        MAIN_GUARD + "  main()",
    ),
    "a stub, answered under main": build_script(
        "def design_matrix(t):\n    raise NotImplementedError",
        MAIN_GUARD + indent_lines(CORRECT_ANSWER),
    ),
    "an import after a missing one": build_script(
        "import nope; from numpy import *", UNQUALIFIED_ANSWER
    ),
    "a missing name in an import": build_script(
        "from numpy import nope, c_, ones, tanh", UNQUALIFIED_ANSWER
    ),
    "a constant in a try": build_script(
        f"try:\n    import nope\n    {SHIFTS}\nexcept ImportError:\n    nope = None", USES_SHIFTS
    ),
    "a fallback in a try": build_script(
        "try:\n    import nope\n    def sigma(z): return nope.tanh(z)\nexcept ImportError:",
        indent_lines(HELPER),
        USES_HELPER,
    ),
}
REBINDING_UPLOADS = {
    "a helper's name for a number": build_notebook(HELPER, USES_HELPER, "sigma = 0.1"),
    "a helper's name for another function": build_notebook(
        HELPER, USES_HELPER, "def sigma(z): return z"
    ),
    "a helper's name in an import": build_notebook(
        HELPER, USES_HELPER, "from math import sin as sigma"
    ),
    "a helper, deleted": build_notebook(HELPER, USES_HELPER, "del sigma"),
    "np in a loop": build_notebook(CORRECT_ANSWER, "for np in range(3): pass"),
    "np for another module": build_notebook(CORRECT_ANSWER, "import math as np"),
    "a function of np": build_notebook(CORRECT_ANSWER, "np.tanh = 3"),
    "a built-in's name": build_notebook(CORRECT_ANSWER, "len = 3"),
    "another constant": build_notebook(SHIFTS, USES_SHIFTS, *(f"SHIFTS = [{i}]" for i in range(9))),
    "a constant, changed in place": build_notebook(SHIFTS, USES_SHIFTS, "SHIFTS.append(2)"),
    "a constant, changed deep inside": build_notebook(
        "C = {0: [0, 1, -1]}", USES_SHIFTS.replace("SHIFTS", "C[0]"), "C[0][0] = 4"
    ),
    "a constant, changed by a call": build_notebook(
        SHIFTS, USES_SHIFTS, "def f():\n    global SHIFTS\n    SHIFTS = 0", "f()"
    ),
    "a constant, changed under main": build_script(
        SHIFTS, USES_SHIFTS, MAIN_GUARD + "    SHIFTS = [5]"
    ),
    "the library's version": build_notebook(
        CORRECT_ANSWER, "from numpy import vander as design_matrix"
    ),
    "a later stub": build_notebook(
        CORRECT_ANSWER, "def design_matrix(t):\n    raise NotImplementedError('x')"
    ),
    "a later fix of a helper": build_notebook("def sigma(z): return z", USES_HELPER, HELPER),
    "a fix from a library": build_notebook(
        "def sigma(z): return z", USES_HELPER, "sigma = np.tanh"
    ),
    "a fix of a constant": build_notebook("SHIFTS = [0]", USES_SHIFTS, SHIFTS),
    "a fix that makes a helper a constant": build_notebook(
        "def SHIFTS(): pass", USES_SHIFTS, SHIFTS
    ),
    "a wrapper": build_notebook(
        "def design_matrix(t, s): " + USES_SHIFTS.split("\n")[1].replace("SHIFTS", "s"),
        "import functools\ndesign_matrix = functools.partial(design_matrix, s=[0, 1, -1])",
    ),
    "sleep": build_notebook(CORRECT_ANSWER, "import time", *["time.sleep(60)"] * 20),
}
PLOTTING_UPLOADS = {
    "into a missing folder": build_plotting_notebook(
        "plt.plot(t)", "plt.savefig('C:/figures/a.png')"
    ),
    "a pause": build_plotting_notebook("plt.pause(30)", "plt.waitforbuttonpress()"),
    "many axes and many lines": build_plotting_notebook(
        "figure, ((a, b), _) = plt.subplots(2, 2)",
        "for i in range(300): a.plot(t, t * i)",
        "(line,) = b.plot(t)",
        "plt.imshow([t]); bar = plt.colorbar(); bar.set_label('x')",
        "figure.tight_layout(); figure.savefig(f'{id(t)}.png', dpi=900)",
    ),
    "another backend, and 3D axes": build_plotting_notebook(
        "import matplotlib; matplotlib.use('TkAgg')",
        "axes = plt.figure().add_subplot(projection='3d')",
        "for i in range(50): axes.plot_surface(*np.ones((3, 40, 40)))",
    ),
    "pages of a PDF": build_plotting_notebook(
        "from matplotlib.backends.backend_pdf import PdfPages",
        "with PdfPages('no/a.pdf') as pages: pages.savefig()",
    ),
    "%pylab's pause": build_notebook(
        "%pylab", CORRECT_ANSWER.replace(":\n", ":\n    pause(1); savefig('a/b')\n")
    ),
    "a histogram's counts": build_plotting_notebook(
        "assert plt.hist([1, 1, 2], bins=2)[0].tolist() == [2, 1]"
    ),
}
UPLOADS = SYNTAX_UPLOADS | REBINDING_UPLOADS | PLOTTING_UPLOADS


@pytest.mark.parametrize("style", UPLOADS)
def test_style_earns_full_points(grade, style):
    assert not get_failed_exercises(grade(UPLOADS[style]))


def test_wrong_redefinition_is_graded_and_reported(grade):
    result = grade(
        build_notebook(HELPER, USES_HELPER, "sigma = 1", "def design_matrix(t): return t")
    )
    assert "design_matrix" in get_failed_exercises(result)
    assert "at cell 3, line 1, and again at cell 5, line 1" in result["notes"][0]


def test_later_rebinding_does_not_change_the_feedback(grade):
    wrong_cells = [HELPER.replace("tanh", "sin"), USES_HELPER]
    rebinding_cells = ["sigma = np = 0.1", "from numpy import vander as design_matrix"]
    expected = index_exercises(grade(build_notebook(*wrong_cells)))["design_matrix"]
    actual = index_exercises(grade(build_notebook(*wrong_cells, *rebinding_cells)))["design_matrix"]
    assert expected["score"] == 0
    assert actual["feedback"] == expected["feedback"]


def test_rewind_is_reported_with_its_location(grade):
    (note, *_) = grade(REBINDING_UPLOADS["a constant, changed in place"])["notes"]
    assert note.startswith("`design_matrix` was graded as it stood before cell 4, line 1")


def test_exported_magic_preserves_line_numbers(grade):
    source = format_exported_magic("time", "x = 1\ny = 2") + "\ndef train(t, y):\n    return 1 / 0"
    feedback = index_exercises(grade(source))["train"]["feedback"]
    assert feedback.startswith("Line 3 raised ZeroDivisionError")
