"""Text that a student or a marker typed, as pages show it."""

from functools import lru_cache

from markupsafe import Markup

from grader.util.markdown import render_untrusted_markdown


@lru_cache(maxsize=256)
def render_free_text_answer(text: str) -> Markup:
    """Return `text`, a student's Markdown and LaTeX, as HTML with no active content."""
    return Markup('<div class="written">{}</div>').format(render_untrusted_markdown(text))


@lru_cache(maxsize=256)
def render_comment(text: str) -> Markup:
    """Return `text`, Markdown and LaTeX from staff, as HTML paragraphs with no active content."""
    return render_untrusted_markdown(text)
