"""Extract a manually graded answer that consists of whole cells of a notebook."""

from grader.model.exercises import AnswerCells

TASK_NOTICE = "The cell for this task is empty. Its answer may be elsewhere in the notebook."

_Cell = tuple[bool, str]  # whether it is code, and its text


def select_answer_cells(
    cells: list[_Cell], location: AnswerCells, start_marker: str, end_marker: str
) -> list[_Cell] | None:
    """Return those of `cells` that answer the exercise at `location`, or None if it is not found.

    They run from the cell with `start_marker` to the cell with `end_marker`. A missing marker is
    replaced by the neighboring cell of the source notebook.
    """
    texts = [text.strip() for _, text in cells]
    start = next((index for index, text in enumerate(texts) if start_marker in text), None)
    if start is None and not location.previous_text and location.next_text not in texts:
        return None
    if start is None and location.previous_text:
        indices = [index for index, text in enumerate(texts) if text == location.previous_text]
        if len(indices) < location.previous_count:
            return None
        start = indices[location.previous_count - 1] + 1
    start = start or 0
    later_indices = range(start, len(texts))
    marker_ends = (index + 1 for index in later_indices if end_marker in texts[index])
    neighbor_ends = (index for index in later_indices if texts[index] == location.next_text != "")
    return cells[start : next(marker_ends, next(neighbor_ends, len(texts)))]


def format_answer_cells(cells: list[_Cell], ignored_texts: list[str]) -> str:
    """Return `cells` as Markdown, except for self-checks and those with one of `ignored_texts`."""
    blocks = []
    for is_code, text in cells:
        if text.strip() not in ("", *ignored_texts) and not text.startswith("selfcheck"):
            blocks.append(f"````python\n{text.rstrip()}\n````" if is_code else text.strip())
    return "\n\n".join(blocks)
