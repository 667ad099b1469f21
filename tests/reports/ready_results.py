"""Import a download of the bundled lab with results that are already made."""

from grader.services.catalog import AssignmentContent
from grader.services.importing import imports
from tests.support import ROOT, load_compiled, load_specs


def import_results(download, results, options, source_path=""):
    """Store `results`, one for each upload of `download`, and write the files in `options.out`."""
    content = AssignmentContent(load_specs(), load_compiled())
    with imports.open_results(options.out, ROOT) as offering:
        return imports.import_results(
            offering, content, download, str(source_path), options, results
        )
