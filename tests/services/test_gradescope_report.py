"""Points that staff gave in Gradescope, as `grader report` takes them from the export."""

import pytest
import yaml

import grader
from grader import api
from grader.engine.versions import VersionGrader
from grader.lms.gradescope import serialize_results
from grader.services.run_options import RunOptions
from tests.exams.support import EXAM, build_correct_source
from tests.support import ROOT, build_upload, load_compiled
from tests.term import SEVEN


def write_export(term, assignment, pool, source, totals):
    """Write an export with a submission of `source` for each of `totals`, and return its path."""
    result = VersionGrader(assignment, pool).grade(build_upload({"hw.py": source.encode()}))
    stored_results = serialize_results(assignment, result)
    metadata = {
        f"submission_{index}": {
            ":submitters": [{":sid": str(index)}],
            ":score": total,
            ":results": stored_results,
        }
        for index, total in enumerate(totals)
    }
    for name in metadata:
        term.write_file(f"export/{name}/hw.py", source)
    return term.write_file("export/submission_metadata.yml", yaml.safe_dump(metadata)).parent


@pytest.mark.parametrize("is_stored", [False, True])
def test_total_that_staff_changed_in_gradescope_counts(term, pool, is_stored):
    totals = [7.0, 8.5, "18:0.5e1", 7.004, None, float("nan"), "none", -3]
    path = write_export(term, grader.load("vectors", term.course), pool, SEVEN, totals)
    output_directory = term.out if is_stored else None
    results = grader.report("vectors", path, course=term.course, out=output_directory)["results"]
    assert [result["score"] for result in results] == [7, 8.5, 5, 7, 7, 7, 7, 0]
    assert results[0]["outcomes"]
    assert "1.5 points given by hand" in results[1]["override"]


def test_no_point_is_counted_twice(term, pool):
    path = write_export(term, grader.load("vectors", term.course), pool, SEVEN, [8, 8])
    term.write_overrides(
        "{student: 0, exercise: double, score: 2, reason: As in Gradescope.}",
        "{drop: q_rank, reason: Unclear.}",
    )
    document = grader.report("vectors", path, course=term.course, out=term.out)
    totals = [(result["score"], result["max_score"]) for result in document["results"]]
    assert totals == [(6, 8), (6, 8)]
    (notice,) = document["notices"]
    assert notice.startswith("0 has 1 point given by hand in Gradescope, which this total leaves")


def test_exam_has_totals_only_after_marking_done(term, pool):
    path = write_export(term, load_compiled(EXAM), pool, build_correct_source("A"), [22, 27.5])

    def report_scores(**options):
        class_grades = api.report_stored_results(EXAM, path, RunOptions(ROOT, term.out, **options))
        return [grade.score for grade in class_grades.grades]

    assert report_scores() == [None, None]
    assert report_scores(marking_done=True) == [22, 27.5]
    assert report_scores() == [22, 27.5]
