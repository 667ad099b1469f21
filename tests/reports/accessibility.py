"""The accessibility check that the tests of all pages share."""

from functools import cache


@cache
def _create_axe():
    from axe_playwright_python.sync_playwright import Axe  # noqa: PLC0415 (needs a browser)

    return Axe()


def find_accessibility_violations(page):
    """Return axe-core's violations of WCAG and best practice in `page`, with all <details> open."""
    page.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
    violations = _create_axe().run(page).response["violations"]
    return [(violation["id"], violation["nodes"][0]["html"][:200]) for violation in violations]
