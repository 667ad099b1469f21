"""Write a practice bank as printable worksheets, one for each outcome, with the keys apart."""

import re
from pathlib import Path

from grader.course.bank import Bank
from grader.kit.problems import iter_problems
from grader.util.safe_files import write_generated_files
from grader.util.templates import render_template


def write_worksheets(bank: Bank, output_directory: Path) -> list[Path]:
    """Write worksheets/ and keys/ for `bank` into `output_directory`, and return those two paths.

    Each outcome gets as many worksheets as `bank` has `versions`. Raise GraderError if an edited
    file would be replaced.
    """
    contents = {}
    for position, (outcome, description) in enumerate(bank.course.spec.outcomes.items(), 1):
        exercise_ids = [item.id for item in bank.exercises if outcome in item.spec.tags.outcomes]
        for label in bank.versions if exercise_ids else ():
            seed = f"worksheet/{outcome}/{label}"
            problems = [next(iter_problems(bank, name, f"{seed}/{name}")) for name in exercise_ids]
            filename = re.sub(r"[^\w-]+", "_", f"{position}-{outcome}-{label}") + ".html"
            for directory, is_key in (("worksheets", False), ("keys", True)):
                contents[f"{directory}/{filename}"] = render_template(
                    "kit/worksheet.html.j2",
                    bank=bank,
                    outcome=outcome,
                    description=description,
                    label=label,
                    problems=problems,
                    is_key=is_key,
                ).encode()
    return write_generated_files(output_directory, contents)
