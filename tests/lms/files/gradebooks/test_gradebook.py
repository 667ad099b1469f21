"""Reading gradebook exports and rosters, and building the files that import grades."""

import csv
import re

import openpyxl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from grader.errors import GraderError
from grader.lms.files.gradebooks import table
from grader.lms.files.gradebooks.gradebook import parse_gradebook, read_gradebook, read_people
from grader.model.people import Person

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Notes,HW 1 (501),HW 1 retake (502),Current Score
,,,,,,Manual Posting,,
    Points Possible,,,,,,20.00,5.00,(read only)
"Example, Noa",412,00123,nexample,A,,,4.50,90.00
"Müster, Zoë",413,00124,zmuster,A,,12.00,3.00,60.00
"Sample, Kit",414,00125,ksample,B,,EX,,
"Student, Test",499,,abc123,A,,,,
"""
WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 31,Noa Example,noa@example.edu,Submitted,,20.00,Yes,"Friday, 1 January 2027",-,Good
Participant 32,Zoë Müster,zoe@example.edu,No submission,12.00,20.00,Yes,-,-,
"""
GERMAN_WORKSHEET = """\
ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,\
Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar
Teilnehmer/in31,Noa Example,noa@example.edu,Abgegeben,,"20,00",Ja,-,-,
Teilnehmer/in32,Zoë Müster,zoe@example.edu,Keine Abgabe,,"20,00",Ja,-,-,
"""
MOODLE_EXPORT = """\
First name,Last name,ID number,Institution,Email address,Assignment: HW 1 (Real),\
Assignment: HW 1 (Percentage),Quiz: HW 1 (Real),Course total (Real),Last downloaded from this course
Noa,Example,00123,,noa@example.edu,-,-,4.50,4.50,1798900000
Zoë,Müster,00124,,zoe@example.edu,6.00,60.00 %,3.00,9.00,1798900000
"""
BLACKBOARD = """\
"Last Name","First Name","Username","Student ID","Last Access","Availability",\
"Total [Total Pts: up to 1,025 Score] |700","HW 1 [Total Pts: 20 Score] |701"
"Example","Noa","nexample","00123","2027-01-01 10:00:00","Yes","4.50","Needs Grading"
"Müster","Zoë","zmuster","00124","2027-01-01 10:00:00","Yes","15.00","12.00"
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,HW 1 Points Grade <Numeric MaxPoints:20 Weight:5>,\
HW 2 Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator
#00123,#nexample,Example,Noa,,4.5,#
#00124,#zmuster,Müster,Zoë,12,3,#
"""
ROSTER = """\
Name,Student ID,Email
Noa Example,00123,noa@example.edu
Zoë Müster,00124,zoe@example.edu
"""
SPANISH_BLACKBOARD = """\
Apellidos,Nombre,Nombre de usuario,ID de estudiante,Último acceso,Disponibilidad,\
Total [Puntos totales: hasta 45 Puntuación] |700,HW 1 [Puntos totales: 20 Puntuación] |701
Example,Noa,nexample,00123,,Sí,4.50,Necesita calificación
Müster,Zoë,zmuster,00124,,Sí,15.00,12.00
"""
GERMAN_EXPORT = """\
Vorname,Nachname,ID-Nummer,Institution,E-Mail-Adresse,Test: HW 1 (Punkte),Aufgabe: HW 1 (Punkte),\
Aufgabe: HW 1 (Prozentsatz),Kurs gesamt (Punkte),Zuletzt aus diesem Kurs geladen
Noa,Example,00123,,noa@example.edu,4.50,-,-,4.50,1798900000
Zoë,Müster,00124,,zoe@example.edu,3.00,6.00,60.00 %,9.00,1798900000
"""
SPANISH_CANVAS = """\
Estudiante,ID,ID de usuario SIS,ID de inicio de sesión SIS,Sección,HW 1 (501),Puntaje actual
,,,,,Publicación manual,
    Puntos posibles,,,,,20.00,(solo lectura)
"Example, Noa",412,00123,nexample,A,,90.00
"Müster, Zoë",413,00124,zmuster,A,12.00,60.00
"""
FRENCH_BRIGHTSPACE = """\
Code défini par l'organisation,Nom d'utilisateur,Nom de famille,Prénom,\
HW 1 Note en points <Numérique PointsMax:20 Poids:5>,Indicateur de fin de ligne
#00123,#nexample,Example,Noa,,#
#00124,#zmuster,Müster,Zoë,12,#
"""


@pytest.fixture
def read_export(tmp_path):
    def read_export(text, column=None, encoding="utf-8"):
        path = tmp_path / "export.csv"
        path.write_bytes(text.encode(encoding))
        return read_gradebook(path, ["hw1", "Vectors"], column)

    return read_export


def build_import_lines(gradebook):
    """Return the lines of the import file that gives the first student 62.5%."""
    return gradebook.build_import_file({0: 0.625}, 10).decode("utf-8-sig").splitlines()


ROUND_TRIPS = {
    "canvas": (
        CANVAS,
        Person("412", "Example, Noa", "00123", "nexample"),
        "Student,ID,SIS User ID,SIS Login ID,Section,HW 1 (501)",
        '"Example, Noa",412,00123,nexample,A,12.5',
    ),
    "moodle worksheet": (
        WORKSHEET,
        Person("31", "Noa Example", email="noa@example.edu"),
        "Identifier,Full name,Email address,Grade,Maximum Grade,Last modified (grade)",
        "Participant 31,Noa Example,noa@example.edu,12.5,20.00,-",
    ),
    "translated worksheet": (
        GERMAN_WORKSHEET,
        Person("31", "Noa Example", email="noa@example.edu"),
        "ID,Vollständiger Name,E-Mail-Adresse,Bewertung,Bestwertung,Zuletzt geändert (Bewertung)",
        'Teilnehmer/in31,Noa Example,noa@example.edu,"12,5","20,00",-',
    ),
    "moodle export": (
        MOODLE_EXPORT,
        Person("00123", "Noa Example", "00123", email="noa@example.edu"),
        "First name,Last name,ID number,Email address,Assignment: HW 1 (Real),"
        "Last downloaded from this course",
        "Noa,Example,00123,noa@example.edu,6.25,1798900000",
    ),
    "blackboard": (
        BLACKBOARD,
        Person("nexample", "Noa Example", "00123", "nexample"),
        '"Last Name","First Name","Username","Student ID","HW 1 [Total Pts: 20 Score] |701"',
        '"Example","Noa","nexample","00123","12.5"',
    ),
    "brightspace": (
        BRIGHTSPACE,
        Person("00123", "Noa Example", "00123", "nexample"),
        "OrgDefinedId,Username,HW 1 Points Grade <Numeric MaxPoints:20 Weight:5>,"
        "End-of-Line Indicator",
        "#00123,#nexample,12.5,#",
    ),
    "roster": (
        ROSTER,
        Person("00123", "Noa Example", "00123", email="noa@example.edu"),
        "Name,Student ID,Email,hw1",
        "Noa Example,00123,noa@example.edu,6.25",
    ),
    "translated blackboard": (
        SPANISH_BLACKBOARD,
        Person("nexample", "Noa Example", "00123", "nexample"),
        '"Apellidos","Nombre","Nombre de usuario","ID de estudiante",'
        '"HW 1 [Puntos totales: 20 Puntuación] |701"',
        '"Example","Noa","nexample","00123","12.5"',
    ),
    "translated moodle export": (
        GERMAN_EXPORT,
        Person("00123", "Noa Example", "00123", email="noa@example.edu"),
        "Vorname,Nachname,ID-Nummer,E-Mail-Adresse,Aufgabe: HW 1 (Punkte),"
        "Zuletzt aus diesem Kurs geladen",
        "Noa,Example,00123,noa@example.edu,6.25,1798900000",
    ),
    "translated canvas": (
        SPANISH_CANVAS,
        Person("412", "Example, Noa", "00123", "nexample"),
        "Estudiante,ID,ID de usuario SIS,ID de inicio de sesión SIS,Sección,HW 1 (501)",
        '"Example, Noa",412,00123,nexample,A,12.5',
    ),
    "translated brightspace": (
        FRENCH_BRIGHTSPACE,
        Person("00123", "Noa Example", "00123", "nexample"),
        "Code défini par l'organisation,Nom d'utilisateur,"
        "HW 1 Note en points <Numérique PointsMax:20 Poids:5>,Indicateur de fin de ligne",
        "#00123,#nexample,12.5,#",
    ),
}
SAVE_FORMATS = {
    "clean": (str, "utf-8"),
    "byte-order mark": (str, "utf-8-sig"),
    "utf-16": (str, "utf-16"),
    "windows": (lambda text: text.replace("\n", "\r\n"), "cp1252"),
    "total row": (lambda text: text + "Total,,\n", "utf-8"),
    "old mac": (lambda text: text.replace("\n", "\r"), "utf-8"),
    "title and blank rows": (
        lambda text: "Name,Algebra\n\n" + text.replace("\n", "\n,,\n"),
        "utf-8",
    ),
}


@pytest.mark.parametrize("save_format", SAVE_FORMATS)
@pytest.mark.parametrize("kind", ROUND_TRIPS)
def test_round_trip(read_export, kind, save_format):
    text, expected_person, *expected = ROUND_TRIPS[kind]
    transform, encoding = SAVE_FORMATS[save_format]
    gradebook = read_export(transform(text), encoding=encoding)
    assert build_import_lines(gradebook) == expected
    assert (gradebook.rows[0].person, gradebook.rows[0].grade_text) == (expected_person, "")
    assert len(gradebook.rows) == (4 if kind == "canvas" else 2)
    assert "Müster" in gradebook.rows[1].person.name
    encoding_notices = [notice for notice in gradebook.notices if "is not Unicode" in notice]
    assert len(encoding_notices) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("Windows-1252", ["José García", "François Lefèvre"]),
        ("Windows-1250", ["Łucja Przykład", "Jiří Vzorek"]),
        ("Windows-1251", ["Иван Петров", "Ольга Смирнова"]),
    ],
)
def test_a_legacy_encoding_is_decoded_and_named_in_a_notice(read_export, encoding, names):
    gradebook = read_export(f"Name;Username\n{names[0]};noa\n{names[1]};ivo\n", encoding=encoding)
    assert [row.person.name for row in gradebook.rows] == names
    assert gradebook.table.assumed_encoding in gradebook.notices[0]
    assert "is not Unicode" in gradebook.notices[0]


@pytest.mark.parametrize(
    "kind", [kind for kind in ROUND_TRIPS if "translated" in kind] + ["roster"]
)
def test_a_language_of_which_no_word_is_known(read_export, kind):
    text, expected_person, _, expected = ROUND_TRIPS[kind]
    header, _, rows = text.partition("\n")
    header = re.sub(r"\b(?!HW|ID\b|SIS)[^\W\d]+", lambda word: f"{word[0]}ყ", header)
    # Only its words tell Moodle's assignment from a quiz, and end a title in Brightspace.
    column = next(
        (text for text in header.split(",") if text.startswith(("HW 1 Note", "Aufgabe"))), None
    )
    gradebook = read_export(f"{header}\n{rows}", column)
    person = gradebook.rows[0].person
    assert sorted(person.name.split()) == sorted(expected_person.name.split())
    assert (person._replace(name=expected_person.name), build_import_lines(gradebook)[1]) == (
        expected_person,
        expected,
    )


def write_workbook(path, sheets):
    """Write `sheets`, rows by title, in the format of the extension of `path`. Return `path`."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
    elif path.suffix == ".xls":
        workbook = xlwt.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.add_sheet(title)
            for line, row in enumerate(rows):
                for index, cell in enumerate(row):
                    sheet.write(line, index, cell)
    else:
        workbook = OpenDocumentSpreadsheet()
        for title, rows in sheets.items():
            workbook.spreadsheet.addElement(sheet := Table(name=title))
            for row in rows:
                sheet.addElement(line := TableRow())
                for cell in row:
                    is_text = isinstance(cell, str)
                    kind = (
                        {"valuetype": "string"}
                        if is_text
                        else {"valuetype": "float", "value": cell}
                    )
                    line.addElement(element := TableCell(**kind))
                    element.addElement(P(text=str(cell)))
    workbook.save(str(path))
    return path


def parse_typed_cells(text):
    """Return the rows of the CSV `text`, with each number that has no leading zero as a float."""
    rows = csv.reader(text.splitlines())
    return [
        [float(cell) if re.fullmatch(r"[1-9][\d.]*", cell) else cell for cell in row]
        for row in rows
    ]


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_workbooks(tmp_path, suffix):
    sheets = {
        "Notes": [["Name"], ["Ask Kit"]],
        "Marks": [["Algebra"], [""], *parse_typed_cells(CANVAS)],
    }
    gradebook = read_gradebook(write_workbook(tmp_path / f"a{suffix}", sheets), ["hw1"], None)
    assert build_import_lines(gradebook) == list(ROUND_TRIPS["canvas"][2:])
    assert [row.score for row in gradebook.rows] == [None, 12, None, None]


def test_workbooks_that_are_unclear_or_too_large(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", dict.fromkeys("AB", parse_typed_cells(CANVAS)))
    with pytest.raises(GraderError, match=r'sheet "A".*sheet "B"'):
        read_gradebook(path, ["hw1"], None)
    workbook = openpyxl.load_workbook(path)
    workbook["A"]["ZZ120000"] = "a stray cell"
    workbook.save(path)
    with pytest.raises(GraderError, match="limit"):
        read_gradebook(path, ["hw1"], None)


def test_blackboards_xls_is_text_with_tabs_and_goes_back_with_commas(tmp_path):
    (tmp_path / "gc.xls").write_text(BLACKBOARD.replace('","', '"\t"'), "utf-16")
    gradebook = read_gradebook(tmp_path / "gc.xls", ["hw1"], None)
    assert build_import_lines(gradebook) == list(ROUND_TRIPS["blackboard"][2:])


def test_separators_and_headings_in_other_case(read_export):
    text = "student;id;section;hw 1 (501)\nPoints Possible;;;7,50\nExample, Noa;412;A;\n"
    assert build_import_lines(read_export(text)) == [
        "Student;ID;Section;hw 1 (501)",
        "Example, Noa;412;A;4,69",
    ]
    assert build_import_lines(read_export(text.replace("7,5", "7.5")))[1].endswith(";4.69")
    tabs = read_export(ROSTER.replace(",", "\t"), encoding="utf-16")
    assert build_import_lines(tabs)[1] == "Noa Example\t00123\tnoa@example.edu\t6.25"


@pytest.mark.parametrize(
    "text",
    [
        "Name;Vorname\nExample;Noa",
        "Nom;Prénom\nExample;Noa",
        "Nombre;Apellidos\nNoa;Example",
        "Name;Surname\nNoa;Example",
        "Name;First name\nNoa Example;Noa",
    ],
)
def test_a_name_column_beside_one_part_of_the_name(read_export, text):
    assert read_export(text).rows[0].person.name == "Noa Example"


@pytest.mark.parametrize(
    ("cell", "grade_text", "score"),
    [
        ("-", "", None),
        ("Needs Grading", "", None),
        ("In Progress", "", None),
        ("Needs Grading(7.00)", "7.00", 7),
        ("0", "0", 0),
        ("7,5", "7,5", 7.5),
        ("B+", "B+", None),
        ("Academic misconduct", "Academic misconduct", None),
    ],
)
def test_grade_cell_is_parsed(read_export, cell, grade_text, score):
    row = read_export(BLACKBOARD.replace("Needs Grading", cell)).rows[0]
    assert (row.grade_text, row.score, row.skip_reason) == (grade_text, score, "")


def test_needs_grading_in_an_unknown_language_is_no_grade(read_export):
    text = SPANISH_BLACKBOARD.replace("12.00", "Necesita calificación")
    rows = read_export(text.replace("Necesita calificación", "საჭიროებს შეფასებას")).rows
    assert [row.grade_text for row in rows] == ["", ""]


def test_excused_and_unassigned_students_and_the_test_student(read_export):
    assert [row.skip_reason for row in read_export(CANVAS).rows] == ["", "", "is excused", ""]
    assert "not assigned" in read_export(CANVAS.replace("EX", "N/A")).rows[2].skip_reason
    split = CANVAS.replace("Student,ID", "LastName,FirstName,ID").replace('"', "")
    split = split.replace(",Manual", ",,Manual").replace("Possible", "Possible,")
    for text in (CANVAS, split):
        assert [row.is_test_student for row in read_export(text).rows] == [
            False,
            False,
            False,
            True,
        ]


def build_worksheet(*lock_values):
    """Return a translated worksheet with each of `lock_values` under "Grade can be changed"."""
    rows = [
        f'Teilnehmer/in{index},Noa {index},n{index}@example.edu,Abgegeben,,"20,00",{value},-,-,'
        for index, value in enumerate(lock_values, 1)
    ]
    return "\n".join([GERMAN_WORKSHEET.partition("\n")[0], *rows])


@pytest.mark.parametrize(
    ("yes", "no"),
    [("Ja", "Nein"), ("Sí", "No"), ("はい", "いいえ"), ("Yes", "არა"), ("კი", "No")],
)
def test_locked_rows_are_found_by_one_known_word(read_export, yes, no):
    rows = read_export(build_worksheet(yes, no, no)).rows
    assert [row.skip_reason for row in rows] == ["", "has a locked grade", "has a locked grade"]


@pytest.mark.parametrize(("value", "is_locked"), [("No", True), ("კი", False)])
def test_one_lock_value_in_every_row(read_export, value, is_locked):
    rows = read_export(build_worksheet(value, value)).rows
    assert {bool(row.skip_reason) for row in rows} == {is_locked}


@pytest.mark.parametrize("middle_value", ["კი", "არა"])
def test_unknown_lock_values_are_refused_whichever_is_rarer(read_export, tmp_path, middle_value):
    with pytest.raises(GraderError, match=r'"არა" and "კი" under "Bewertung kann.* by "Yes"'):
        read_export(build_worksheet("კი", middle_value, "არა"))
    assert len(read_people(tmp_path / "export.csv")) == 3
    # An export that is already stored still opens, with every grade left unchanged.
    (stored_table,) = table.read_tables(tmp_path / "export.csv")
    assert all(row.skip_reason for row in parse_gradebook(stored_table, ["hw1"], None).rows)


def test_canvas_id_that_became_a_float_is_written_as_an_integer(read_export):
    gradebook = read_export(CANVAS.replace(",412,", ",412.0,"))
    assert build_import_lines(gradebook) == list(ROUND_TRIPS["canvas"][2:])


@pytest.mark.parametrize(
    ("status", "is_late", "remark"),
    [
        ("Submitted for grading - Graded", False, ""),
        ("Submitted for grading - Extension granted until: 8 January 2027 9:00", False, ""),
        ("Submitted for grading - 2 hours 5 mins late - Graded", True, "2 hours 5 mins late"),
        ("Zur Bewertung abgegeben - 1 Tag zu spät", True, "late"),
        ("Draft (not submitted) - Assignment is overdue by: 3 days", None, "draft"),
        ("Entwurf", None, "draft"),
        ("მონახაზი (არ არის გაგზავნილი)", None, "draft"),
    ],
)
def test_moodles_drafts_and_late_work(read_export, status, is_late, remark):
    for text in (
        WORKSHEET.replace("Submitted", status),
        GERMAN_WORKSHEET.replace("Abgegeben", status),
    ):
        row = read_export(text).rows[0]
        assert (row.is_late, bool(row.remark)) == (is_late, bool(remark))
        assert remark in row.remark


def test_moodles_export_needs_no_space_in_its_prefix_and_no_time_stamp(read_export):
    assert read_export(GERMAN_EXPORT.replace("1798900000", "1.8E+09")).column.title == "HW 1"
    assert read_export(MOODLE_EXPORT.replace(": ", ":")).column.heading == "Assignment:HW 1 (Real)"


def test_names_are_not_formulas(read_export):
    assert build_import_lines(read_export(ROSTER.replace("Noa Example", "=1+1")))[1].startswith(
        "'=1+1,"
    )


@pytest.mark.parametrize("column", ["HW 1 retake (502)", "hw1 Retake", "502"])
def test_column_option(read_export, column):
    assert build_import_lines(read_export(CANVAS, column))[1].endswith(",3.12")


def test_unstated_points_are_mentioned(read_export):
    assert "out of" in read_export(MOODLE_EXPORT).notices[0]
    assert "out of" in read_export("Name,Lab\nNoa Example,\n", "Lab").notices[0]


INVALID_FILES = [
    (CANVAS.replace("HW 1 (", "HW 11 ("), r"no grade columns(.|\n)*HW 11 \(501\)\n  HW 1 retake"),
    (CANVAS.replace("HW 1 retake", "Vectors"), "2 grade columns"),
    (CANVAS.replace("20.00", "0.00"), "above 0"),
    (CANVAS.replace("20.00", "1.000"), "thousands or decimals"),
    (CANVAS.replace("00123", "1.23457E+11"), "rounded"),
    (CANVAS.replace("Section", "Class"), "no Section column"),
    (CANVAS.replace('"Sample, Kit",414', "Sample, Kit,414").replace("EX,,", "EX,,1"), "Line 6"),
    (ROSTER.replace("Noa Example", '"Noa Example'), "Line 2.*quote"),
    (ROSTER.replace("Email", "student id"), "two columns"),
    (ROSTER.partition("\n")[0], "no students"),
    (ROSTER.partition("\n")[2], "no row of headings"),
    (BLACKBOARD.replace(" |701", ""), "lost its"),
    (BLACKBOARD.replace("20 Score", "20 Letter"), "shown as Letter"),
    (BRIGHTSPACE.replace("OrgDefinedId,Username", "a,b"), "no OrgDefinedId or Username"),
    (WORKSHEET.replace("Maximum Grade", "Scale"), "scale"),
    (WORKSHEET.replace("20.00", "10.00", 1), "different maximum"),
    (MOODLE_EXPORT.replace("Real", "Letter"), "display type Real"),
    ("PK\3\4\0\0", "cannot be read as a workbook"),
    ("%PDF\0\1\0", "not a CSV file"),
    (SPANISH_BLACKBOARD.replace("20 Puntuación", "20 Porcentaje"), "shown as Porcentaje"),
    (GERMAN_WORKSHEET.replace("20,00", "gut,schlecht"), "scale"),
    (
        GERMAN_WORKSHEET.replace("Teilnehmer/in", "x,Teilnehmer/in").replace("ID,", "Notiz,ID,"),
        "moved",
    ),
    (
        SPANISH_BLACKBOARD.replace("Nombre de usuario,", "")
        .replace("nexample,", "")
        .replace("zmuster,", ""),
        "no Username",
    ),
    ("", "no row of headings"),
    ("Name\n" * (table.MAX_LINE_COUNT + 1), "limit"),
    ("Name," * table.MAX_COLUMN_COUNT, "limit"),
]


@pytest.mark.parametrize(("text", "cause"), INVALID_FILES, ids=range(len(INVALID_FILES)))
def test_refusals_name_the_cause(read_export, text, cause):
    with pytest.raises(GraderError, match=cause):
        read_export(text)


def test_other_refusals(read_export, tmp_path):
    with pytest.raises(GraderError, match="skips on import"):
        read_export(CANVAS.replace("HW 1 retake", "Final Score 1"), "502")
    with pytest.raises(GraderError, match="who the students are"):
        read_export(ROSTER, "email")
    with pytest.raises(GraderError, match="cannot be read"):
        read_gradebook(tmp_path / "missing.csv", ["hw1"], None)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(sorted(ROUND_TRIPS)),
    st.integers(0, 400),
    st.integers(0, 30),
    st.text(',;\t"\n\r0.(#é ', max_size=4).map(str.encode) | st.binary(max_size=3),
)
def test_damaged_gradebooks_give_a_result_or_a_refusal(
    tmp_path_factory, kind, start, length, inserted
):
    text, *_ = ROUND_TRIPS[kind]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(text.encode()[:start] + inserted + text.encode()[start + length :])
    try:
        gradebook = read_gradebook(path, ["hw1"], None)
    except GraderError as error:
        assert "damaged.csv" in str(error)
    else:
        assert len(list(csv.reader(build_import_lines(gradebook)))) >= 2
