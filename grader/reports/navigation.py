"""What differs between a page in a results directory and the same page from the service."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from grader.model.grades import Grade

STAFF_DIRECTORY = "staff-only"


class PageFrame(NamedTuple):
    """HTML to insert above and below a page's content, such as navigation and forms."""

    top: Markup = Markup()
    bottom: Markup = Markup()
    actions: Markup = Markup()  # on a student's page for staff, in place of its own links
    card_footers: Mapping[str, Markup] = MappingProxyType({})  # to go under cards, by exercise id


class PageLinks(NamedTuple):
    """The URLs of the other pages, as seen from the page that links to them."""

    get_feedback_url: Callable[[Grade], str]
    get_staff_url: Callable[[Grade], str]
    report_url: str


def get_staff_page_path(feedback_page_path: str) -> str:
    """Return the staff page that goes with `feedback_page_path`, in the same results directory."""
    return f"{STAFF_DIRECTORY}/{feedback_page_path.rpartition('/')[2]}"


def _create_relative_links(prefix: str) -> PageLinks:
    """Return the links from a page whose relative URL of the results directory is `prefix`."""
    return PageLinks(
        get_feedback_url=lambda grade: prefix + quote(grade.feedback_page),
        get_staff_url=lambda grade: prefix + quote(get_staff_page_path(grade.feedback_page)),
        report_url=f"{prefix}report.html",
    )


EMPTY_FRAME = PageFrame()
CLASS_REPORT_LINKS = _create_relative_links("")
STAFF_PAGE_LINKS = _create_relative_links("../")
