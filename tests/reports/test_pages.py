"""The pages, in a real browser."""

import ast
import csv
import json
import re
from zipfile import ZipFile

import pytest

from grader.cli.demo import grade_demo_class
from grader.course.samples import convert_to_notebook
from grader.engine.grading import Grader
from grader.lms.files.archives import Download, Upload
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.result_json import serialize_grades
from grader.services.outputs.outcomes import write_outcomes
from grader.services.run_options import RunOptions
from grader.util.archives import build_zip
from tests.reports.accessibility import find_accessibility_violations
from tests.reports.ready_results import import_results
from tests.support import build_kit, build_sample_source, build_upload, load_compiled
from tests.term import build_source

MARKUP = "<img src=x onerror=alert(1)>"
PHONE_WIDTH = 390
CLASS_SIZE = 400
NAMES = ["Müller, Jörg", "Sample, Cypress", "Łęcka-O’Neill, Søren"]
SOURCE_PREFIX = build_sample_source() + "def rank_one_update(W, g, h, alpha):\n    return "
SOURCES = [
    build_sample_source(design_matrix="shifts-swapped", q_why_rank_one="b"),
    f"{SOURCE_PREFIX}np.sin(W) - alpha * np.outer(g, h)  # known to staff alone\n",
    f"{SOURCE_PREFIX}-g[:, None] * h * alpha + np.sin(W)\n",
    f"{SOURCE_PREFIX}W**3 - alpha * np.outer(g, h)\n",
    "q_why_rank_one = 'a'\nq_updated_weights = [[4, 1], [-5, 1]]",
]
ROW_SELECTOR = "#students tbody tr"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("demo")
    return output_directory, serialize_grades(grade_demo_class(output_directory, None))


@pytest.fixture(scope="module")
def large_class(tmp_path_factory, pool):
    """The results directory of a class in which student i submitted SOURCES[i % 5]."""
    output_directory, grader = tmp_path_factory.mktemp("large"), Grader(load_compiled(), pool)
    files = [build_upload({"lab.py": text}) for text in SOURCES[1:]]
    files.insert(0, build_upload({"lab.ipynb": json.dumps(convert_to_notebook(SOURCES[0]))}))
    results = list(map(grader.grade, files))
    names = NAMES + [f"Example {i}" for i in range(len(NAMES), CLASS_SIZE)]
    uploads = [Upload([Person(str(i), name)], files[i % 5]) for i, name in enumerate(names)]
    (output_directory / "overrides.yaml").write_text(
        "overrides: [{student: 5, exercise: design_matrix, score: 3.5, reason: Near enough.}]"
    )
    download = Download(Lms.CANVAS, uploads, [])
    upload_results = [results[i % 5] for i in range(CLASS_SIZE)]
    import_results(download, upload_results, RunOptions(out=output_directory))
    return output_directory


def get_linked_ids(locator):
    """Return the ids of the students whose pages the links within `locator` lead to."""
    links = locator.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    return [int(re.search(r"\d+", link)[0]) for link in links]


def get_ids_by_source(*source_indices):
    """Return the ids of the students who submitted the SOURCES at `source_indices`."""
    return [i for i in range(CLASS_SIZE) if i % 5 in source_indices]


def test_the_demo_is_a_varied_class(demo):
    output_directory, document = demo
    statuses = {e["status"] for result in document["results"] for e in result["exercises"]}
    assert statuses == {"correct", "partial", "wrong", "error", "limit", "missing", "not_graded"}
    assert len(document["results"]) == 30
    assert document["absent"] == ["Sample, Zelkova (131)"]
    assert len((output_directory / "gradebook.csv").read_text("utf-8").splitlines()) == 1 + 29
    for result in document["results"]:
        assert (output_directory / result["page"]).read_text("utf-8").count("Sample, ") == 1


def test_every_page_fits_a_phone_and_is_accessible(demo, open_page, tmp_path):
    output_directory = demo[0]
    write_outcomes([output_directory], tmp_path, None)
    (tmp_path / "handout.html").write_bytes(build_kit()["handout.html"])
    page_paths = ["report.html", "staff-only/110.html", "feedback/101.html"]
    for i, path in enumerate(
        [*(output_directory / name for name in page_paths), *sorted(tmp_path.glob("*.html"))]
    ):
        page = open_page(path, PHONE_WIDTH)
        page.emulate_media(color_scheme=("light", "dark")[i % 2])
        assert find_accessibility_violations(page) == [], path.name
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def test_on_a_phone_rows_of_matrices_formulas_and_names_are_not_broken(
    large_class, open_page, tmp_path
):
    example = open_page(large_class / "feedback/0.html", PHONE_WIDTH).locator("pre").first
    line = example.evaluate("pre => parseFloat(getComputedStyle(pre).lineHeight)")
    assert example.bounding_box()["height"] < (example.inner_text().count("\n") + 2.5) * line

    (tmp_path / "handout.html").write_bytes(build_kit()["handout.html"])
    page = open_page(tmp_path / "handout.html", PHONE_WIDTH)
    edges = page.locator("math").evaluate_all(
        "all => all.map(m => m.getBoundingClientRect().right)"
    )
    assert edges
    assert max(edges) <= PHONE_WIDTH

    page = open_page(large_class / "report.html", PHONE_WIDTH)
    assert page.locator("#everyone .tall").evaluate("box => (box.scrollLeft = 999, box.scrollLeft)")
    assert page.locator(f"{ROW_SELECTOR} th").first.bounding_box()["x"] >= 0


def test_every_student_and_column_is_printed(large_class, open_page):
    page = open_page(large_class / "report.html", 700)  # the width of a sheet
    page.fill("#filter", "muller")
    page.emulate_media(media="print")
    printed = """element => {
        const frame = element.closest(".tall, .who p"), box = element.getBoundingClientRect();
        const isWhole = box.right <= 700 && frame.scrollHeight <= frame.clientHeight + 1;
        return element.checkVisibility() && isWhole;
    }"""
    count = f"all => all.filter({printed}).length"
    assert page.locator(f"{ROW_SELECTOR} td:nth-last-child(2)").evaluate_all(count) == CLASS_SIZE
    assert page.locator("#look tbody th").evaluate_all(count) == len(get_ids_by_source(4))
    assert page.locator(".who a").evaluate_all(count) == page.locator(".who a").count() > CLASS_SIZE
    assert not page.locator(".key p:visible").count()


def test_what_to_teach_again_is_complete_and_ordered_by_points_lost(large_class, open_page):
    page = open_page(large_class / "report.html")
    results = json.loads((large_class / "results.json").read_bytes())["results"]
    losses = {True: [], False: []}
    for section in page.locator(".topic").all():
        summary = section.locator("summary").first.inner_text()
        losses["outside the total" in summary].append(float(summary.split()[0]))
        exercise = section.locator("h3 code").inner_text()
        assert set(get_linked_ids(section)) >= {
            int(result["student"])
            for result in results
            for e in result["exercises"]
            if e["id"] == exercise and e["status"] != "correct" and "caused_by" not in e
        }
    assert losses[False] == sorted(losses[False], reverse=True)
    assert sum(losses[False]) == pytest.approx(sum(25 - r["score"] for r in results), abs=0.1)

    question = page.locator(".topic", has_text="Why the rank is one")
    question.locator("summary").first.click()
    for text in ("have rank one?", "Chose (b) It has just one nonzero entry", "80 chose it"):
        assert text in question.inner_text()
    assert "Column j is" not in question.inner_text()
    groups = page.locator(".topic", has_text="Update the last layer").locator(".unforeseen")
    assert sorted(map(get_linked_ids, groups.all())) == [
        get_ids_by_source(1, 2),
        get_ids_by_source(3),
    ]


def test_low_scores_missing_work_and_overrides_are_listed(large_class, demo, open_page):
    page = open_page(large_class / "report.html")
    assert get_linked_ids(page.locator("#look table")) == get_ids_by_source(4)
    assert "A low mark, 1/25. Did not attempt 11 of 13" in page.inner_text("#look tbody td")
    assert page.inner_text(".figures [href='#look']") == str(len(get_ids_by_source(4)))
    assert page.locator("#overrides td").all_inner_texts()[1:3] == ["3/4", "3.5/4"]
    assert "Near enough." in page.inner_text("#overrides")
    assert "Zelkova (131)\tNo submission" in open_page(demo[0] / "report.html").inner_text("#look")


def test_search_and_sort_order_survive_back_navigation(large_class, open_page):
    page = open_page(large_class / "report.html")
    visible_names = page.locator(f"{ROW_SELECTOR}:visible th")
    expected_ids = {
        "muller": 0,
        "JOERG mueller": 0,
        "Cypress Sample": 1,
        "soren lecka oneill": 2,
        "399": 399,
    }
    for query, student_id in expected_ids.items():
        page.fill("#filter", query)
        assert get_linked_ids(visible_names) == [student_id]
        assert visible_names.bounding_box()["y"] < 400
    page.fill("#filter", "example 39")
    for _ in range(2):
        page.click("#students button:text('Total')")
    order = get_linked_ids(visible_names)
    assert order != sorted(order)
    visible_names.locator("a").first.click()
    assert "For staff only" in page.inner_text("main")
    page.go_back()
    assert get_linked_ids(visible_names) == order
    assert page.input_value("#filter") == "example 39"
    assert page.inner_text("[aria-sort=descending]") == "Total"


def test_a_card_shows_the_question_and_the_answer_but_no_key(large_class, open_page):
    page = open_page(large_class / "feedback/0.html")
    card = page.locator(".card", has_text="12. Why the rank is one")
    assert "have rank one?" in card.inner_text()
    assert "Column j is" not in page.content()
    assert card.locator(".chosen").inner_text().startswith("It has just one nonzero entry")
    assert "third code cell" in page.inner_text("main")
    text = open_page(large_class / "feedback/4.html").inner_text("main")
    assert "Your answer: [[4.0, 1.0], [-5.0, 1.0]]" in text
    assert "code cell" not in text


def test_staff_see_the_whole_submission(large_class, open_page):
    page = open_page(large_class / "staff-only/1.html")
    assert page.locator(".listing").text_content() == SOURCES[1].rstrip("\n")
    page.click("[href='#code-rank_one_update']")
    assert "known to staff alone" in page.locator("i:has(:target) + i").text_content()
    cells = open_page(large_class / "staff-only/0.html").locator(".listing").all_text_contents()
    assert ast.dump(ast.parse("\n".join(cells))) == ast.dump(ast.parse(SOURCES[0]))


def test_the_outcomes_page_leads_to_each_students_work(demo, open_page, tmp_path):
    write_outcomes([demo[0]], tmp_path / "a folder", None)
    page = open_page(tmp_path / "a folder/outcomes.html")
    assert page.locator(ROW_SELECTOR).count() == 30
    page.fill("#filter", "004102")
    page.click(f"{ROW_SELECTOR}:visible th a")
    assert page.inner_text("h1") == "Sample, Beech (103)"


def test_a_students_markup_is_escaped(term, open_page):
    code = f"def double(x):\n    raise ValueError('`{MARKUP}` \\x1b[2J')  # </pre>{MARKUP}\n"
    notebook = convert_to_notebook(code)
    notebook["cells"].append({"cell_type": "markdown", "source": MARKUP})
    download = {
        f"{name}_{i}_assignsubmission_file/{MARKUP}.{extension}": text.encode()
        for i, name in enumerate(["=1+1", f'"{MARKUP}', "\x1b[2J", "CON"])
        for extension, text in [(("py", code), ("ipynb", json.dumps(notebook)))[i % 2]]
    }
    term.grade(term.write_file("moodle.zip", build_zip(download)))
    for path in term.out.rglob("*.html"):
        page = open_page(path)
        assert MARKUP in page.text_content("main")
        assert not page.locator("img").count()
    cells = [
        cell for row in csv.reader(term.read_output("grades.csv").splitlines()) for cell in row
    ]
    assert "'=1+1" in cells
    assert "=1+1" not in cells


def test_a_mistake_template_becomes_a_known_mistake_when_pasted(term, open_page):
    helper_code = "from math import pi\nK = 3\ndef bend(x):\n    return x**K + pi\n"
    text = helper_code + build_source(double="bend(x)") + "# a private remark"
    download = term.write_download(
        {101: text, 102: build_source(double="3.141592653589793 + x * x * x")}
    )
    term.grade(download)
    template = open_page(term.out / "report.html").locator(".sample pre").text_content()
    with next(term.course.rglob("double.py")).open("a") as solution:
        solution.write(f"\n\n{template}\n")
    mistakes = [result["exercises"][0]["mistake"] for result in term.grade(download)["results"]]
    assert mistakes == ["name-this-mistake"] * 2
    with ZipFile(term.out / "feedback.zip") as archive:
        returned_pages = [archive.read(name).decode() for name in archive.namelist()]
    assert "private remark" in term.read_output("staff-only/101.html")
    assert "private remark" not in "".join([*returned_pages, term.read_output("feedback/101.html")])
