"""The results.json that Gradescope gets when the grader fails, which keeps the previous score.

A bundle runs this file as a script before it starts the grader, which may be killed. It must
therefore import only the standard library.
"""

from __future__ import annotations

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

TEXT_FORMATS = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


def serialize_failure(message: str, root: Path | None = None) -> dict[str, Any]:
    """Return the results.json that shows `message`, for the submission in the directory `root`.

    Gradescope counts the newest submission, and rejects a document with no score. So the score is
    that of the previous submission, or else 0.
    """
    previous_score = _read_previous_score(root / "submission_metadata.json") if root else None
    output = f"{message}\nThe score that Gradescope gives it is not a mark for this work."
    tests = [{"name": "Not graded: autograder fault", "status": "failed", "output": output}]
    if previous_score is not None:
        # A hidden test hides the total, which would reveal which answers are correct.
        name = "The previous submission's score stands"
        tests.append({"name": name, "status": "passed", "visibility": "after_published"})
    return {**TEXT_FORMATS, "score": previous_score or 0, "output": output, "tests": tests}


def _read_previous_score(metadata_path: Path) -> float | None:
    """Return the score of the latest graded submission in `metadata_path`, or None."""
    try:
        submissions = json.loads(metadata_path.read_bytes())["previous_submissions"]
        graded = (entry for entry in submissions if not entry.get("autograder_error"))
        latest = max(graded, key=lambda entry: datetime.fromisoformat(entry["submission_time"]))
        return float(latest["score"])
    except (OSError, LookupError, TypeError, ValueError):
        return None


if __name__ == "__main__":
    print(json.dumps(serialize_failure(sys.argv[1], Path(sys.argv[2]))))
