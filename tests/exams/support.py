"""Build submissions to the bundled exam. The answers are model-written."""

import json
from functools import cache

from grader.course.samples import generate_sample_source
from grader.engine.submission.free_text import PLACEHOLDER
from grader.kit.build import build_kit_files
from tests.support import load_compiled, load_specs

EXAM = "unit-5-exam"
FREE_TEXT_ID = "why_least_squares"
VARYING_FREE_TEXT_ID = "why_it_diverges"  # its statement differs between versions
REVIEW_ID = "fit_output_layer_by_hand"
MANUAL_IDS = (FREE_TEXT_ID, VARYING_FREE_TEXT_ID, REVIEW_ID)
OMIT_FREE_TEXT = {FREE_TEXT_ID: None, VARYING_FREE_TEXT_ID: None}


def get_version(label):
    return load_compiled(EXAM).get_version(label)


def build_correct_source(label, **choices):
    """Return a correct script for version `label`, with `choices` replacing single answers."""
    return generate_sample_source(load_specs(EXAM).get_version(label), choices)


def build_unversioned_source(label, **choices):
    """Return `build_correct_source` without its version line and free-text answers."""
    return build_correct_source(label, **OMIT_FREE_TEXT | choices).partition("\n")[2]


def replace_version_id(source, old_label, new_label):
    """Return `source` with the id of version `new_label` in place of that of `old_label`."""
    return source.replace(get_version(old_label).version_id, get_version(new_label).version_id)


@cache
def get_kit_files(label):
    return build_kit_files(load_specs(EXAM).get_version(label), get_version(label))


def fill_script(starter, code, free_text=""):
    """Return the script `starter` with `free_text` as its first written answer, then `code`."""
    opening = f'{FREE_TEXT_ID} = r"""\n'
    return starter.replace(opening, opening + free_text) + "\n" + code


def fill_notebook(starter, code, free_text=PLACEHOLDER):
    """Return the notebook `starter` with `free_text` as its first written answer, then `code`."""
    notebook = json.loads(starter)
    answer_cell = next(cell for cell in notebook["cells"] if cell["source"] == [PLACEHOLDER])
    answer_cell["source"] = free_text
    notebook["cells"].append({"cell_type": "code", "source": code})
    return json.dumps(notebook)


def get_exercise_result(result, exercise_id):
    return next(exercise for exercise in result.exercises if exercise.id == exercise_id)


def sum_automatic_scores(result):
    return sum(exercise.score for exercise in result.exercises if exercise.id not in MANUAL_IDS)
