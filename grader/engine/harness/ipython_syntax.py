"""Translate IPython's extensions of Python's syntax, one line at a time."""

from grader.engine.harness.tokens import get_indent

_PYLAB_IMPORTS = (
    "import numpy; import numpy as np; import matplotlib; import matplotlib.pyplot as plt; "
    "from matplotlib import mlab, pylab, pyplot"
)
_PYLAB_STAR_IMPORTS = "; from pylab import *; from numpy import *"
_TIMING_MAGICS = ("time", "prun")  # these execute their argument once


def translate_ipython_line(line: str) -> str | None:
    """Return Python for `line` if it is a magic, a shell command or a help request; else None."""
    indent = get_indent(line)
    command = _expand_automagic(line).strip()
    target, _, value = command.partition("=")
    is_help_request = command.endswith("?") and _is_name_list(command.rstrip("?"))
    if value.lstrip().startswith(("%", "!")) and _is_name_list(target):
        assignment = f"{target}= "
        command = value.lstrip()
    elif command.startswith(("%", "!", "?")) or is_help_request:
        assignment = ""
    else:
        return None
    name, argument = _parse_magic(command)
    if name in _TIMING_MAGICS and argument:
        return indent + assignment + argument
    if name == "pylab":
        star_imports = "" if "--no-import-all" in argument else _PYLAB_STAR_IMPORTS
        return indent + _PYLAB_IMPORTS + star_imports
    return f"{indent}pass"


def parse_run_path(line: str) -> str:
    """Return the path, with its extension, if `line` is `%run [OPTIONS] FILE`; otherwise ""."""
    name, argument = _parse_magic(_expand_automagic(line).strip())
    if name != "run":
        return ""
    words = argument.split()
    path_index = next((index for index, word in enumerate(words) if word[0] != "-"), len(words))
    operands = " ".join(words[path_index:]).replace("\\", "/")
    if operands.startswith(("'", '"')):
        path = operands[1:].partition(operands[0])[0]
    else:
        path = operands.partition(" ")[0]
    if not path or path.endswith((".py", ".ipy", ".ipynb")):
        return path
    return f"{path}.py"


def strip_prompt(line: str, allow_continuation: bool) -> str | None:
    """Return `line` without its pasted `>>>` or `In [1]:` prompt, or None if it has no prompt.

    With `allow_continuation`, `...` and `...:` are prompts too.
    """
    text = line.lstrip()
    if text.startswith("In ["):
        number, separator, code = text.removeprefix("In [").partition("]:")
        is_prompt = separator and not number.strip("0123456789 ")
        return code.removeprefix(" ") if is_prompt else None
    prompts = (">>>", "...:", "...") if allow_continuation else (">>>",)
    for prompt in prompts:
        if text.rstrip() == prompt or text.startswith(f"{prompt} "):
            return text[len(prompt) + 1 :]
    return None


def _expand_automagic(line: str) -> str:
    """Return `line` with the `%` that IPython lets users omit where the line is not Python."""
    name, _, argument = line.partition(" ")
    return f"%{line}" if name in ("run", "pylab") and argument[:1].isalnum() else line


def _parse_magic(command: str) -> tuple[str, str]:
    """Return the name and argument of `command`, or two empty strings if it is not a magic."""
    if not command.startswith("%"):
        return "", ""
    name, _, argument = command[1:].partition(" ")
    return name, argument.strip()


def _is_name_list(text: str) -> bool:
    """Return whether `text` consists of identifiers separated by commas or dots."""
    return all(name.strip(" ()").isidentifier() for name in text.replace(".", ",").split(","))
