"""The inputs of one import into an output directory."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.lms.files.archives import Download
from grader.lms.files.gradebooks import Gradebook
from grader.services.accounts.roster_plan import RosterRow
from grader.services.actors import Actor
from grader.services.catalog import AssignmentContent
from grader.services.grades.override_file import OverrideFile
from grader.services.offering import Offering
from grader.services.run_options import RunOptions


class ImportRequest(NamedTuple):
    offering: Offering
    actor: Actor
    content: AssignmentContent
    download: Download
    source_path: str  # the path or URL that `download` came from
    options: RunOptions
    output_directory: Path
    gradebook: Gradebook | None  # the one that `options` names
    override_file: OverrideFile
    roster_rows: Sequence[RosterRow] = ()  # the class as an LMS's API lists it
