"""What students are given of one version of an assignment: its answer form and its kit."""

from weakref import WeakKeyDictionary

from grader.course.loader import AssignmentFiles
from grader.kit.build import build_kit_files, build_kit_zip
from grader.kit.notebook_form import create_answer_form
from grader.kit.prompts import AssignmentRenderer
from grader.model.assignment import Assignment
from grader.services.catalog import COMPILE_LOCK, CourseAssignment


class Handout:
    """`version` was compiled from `files`."""

    def __init__(self, files: AssignmentFiles, version: Assignment) -> None:
        self.version = version
        self.spec = files.spec
        self.form = create_answer_form(AssignmentRenderer(files, version))
        self._kit_zip = b""

    def get_kit_zip(self, assignment: CourseAssignment) -> bytes:
        """Return the kit of this version of `assignment`, which is built on first use."""
        if not self._kit_zip:
            with COMPILE_LOCK:
                if not self._kit_zip:
                    files = assignment.files.get_version(self.version.version)
                    self._kit_zip = build_kit_zip(files.id, build_kit_files(files, self.version))
        return self._kit_zip


_handouts: WeakKeyDictionary[AssignmentFiles, dict[str, Handout]] = WeakKeyDictionary()


def get_handout(assignment: CourseAssignment, label: str = "") -> Handout:
    """Return the handout of the version `label` of `assignment`, or of its first version.

    The first call for a revision renders all its versions, so that no later call has to.
    """
    if assignment.files not in _handouts:
        with COMPILE_LOCK:
            if assignment.files not in _handouts:
                _handouts[assignment.files] = {
                    version.version: Handout(assignment.files.get_version(version.version), version)
                    for version in assignment.compiled.all_versions
                }
    handouts = _handouts[assignment.files]
    return handouts.get(label) or handouts[assignment.compiled.version]
