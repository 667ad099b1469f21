"""The two search modes for one fuzz target. Each saves a finding and continues."""

import ast
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from grader.errors import GraderError
from tests.fuzz.targets import TARGETS

TIMEOUT_SECONDS = 10  # of CPU time, for one input
SMALL_INPUT_BYTES = 20_000
SCALE_FACTOR = 4  # of a large input over a small one
MIN_SLOW_SECONDS = 0.3  # a shorter time is too noisy to compare
BOUNDARY_TOKENS = [
    *b"null true [] {} [[]] 0 -1 0.5 1e999 1e308 NaN inf ~ * .. / \\ ' \" $ { ( \0 \xff".split(),
    *(text.encode() for text in ("", " ", "\n", "\r", "\f", "²", "٣", "İ", "\u2028", "\ufeff")),
    *(b'""', b"\\ud800", b'"\\ud800"', b"\\u0000"),
    *(b"9" * 20, b"9" * 400, b"9" * 5000, b"[" * 1200, b"a" * 300),
]
TOKEN = re.compile(rb'"[^"\n]{0,60}"|-?[\d.]+|\w+|\[[^][\n]{0,200}]|.', re.S)


class InputTimeout(BaseException):
    """One input exceeded `TIMEOUT_SECONDS`. No `except Exception` in the grader catches this."""


def raise_timeout(signal_number, frame):
    raise InputTimeout(f"over {TIMEOUT_SECONDS} s")


def collect_string_constants():
    """Return the short string constants in the loaded modules of the grader, as bytes.

    Coverage feedback cannot lead to a string that is looked up in a set.
    """
    constants = set()
    for name, module in list(sys.modules.items()):
        if name.startswith("grader."):
            for node in ast.walk(ast.parse(Path(module.__file__).read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    constants.add(node.value)
    return sorted(text.encode(errors="replace") for text in constants if 1 < len(text) < 30)


def scale_input(data, rng):
    """Return two inputs in which a random fragment of `data` is repeated, and a description.

    The second has `SCALE_FACTOR` times as many copies. `rng` may choose to number a word in them.
    """
    parts = rng.choice([TOKEN.findall(data), data.splitlines(True)]) or [b"a"]
    start = rng.randrange(len(parts))
    end = start + rng.choice([1, 1, 2, 3, 5])
    prefix, fragment, suffix = map(b"".join, (parts[:start], parts[start:end], parts[end:]))
    word = rng.choice([b"", *re.findall(rb"\w+", fragment)[:4]])
    copies = [
        fragment.replace(word, b"%s%d" % (word, index)) if word else fragment
        for index in range(SCALE_FACTOR * SMALL_INPUT_BYTES // len(fragment))
    ]
    small_input = prefix + b"".join(copies[::SCALE_FACTOR]) + suffix
    large_input = prefix + b"".join(copies) + suffix
    return small_input, large_input, f"{fragment[:100]} * {len(copies)}, numbering {word}"


class Fuzzer:
    """Runs the target `target_name`, and keeps its corpus and findings in `directory`."""

    def __init__(self, target_name, directory):
        self.directory = directory
        self.corpus_directory = directory / "corpus"
        self.finding_names = set()
        self.process_input, self.seeds = TARGETS[target_name](Path(tempfile.mkdtemp(dir=directory)))
        self.corpus_directory.mkdir(exist_ok=True)
        signal.signal(signal.SIGVTALRM, raise_timeout)
        for index, seed in enumerate(self.seeds):
            (self.corpus_directory / f"seed-{index}").write_bytes(seed)
            self.run_input(seed)  # triggers deferred imports before anything is timed

    def run_input(self, data):
        """Process `data`, save any unexpected exception, and return the CPU seconds taken."""
        start_time = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, TIMEOUT_SECONDS)
        try:
            self.process_input(data)
        except GraderError:
            pass
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in a Rust library is not an Exception
            frames = traceback.extract_tb(error.__traceback__)
            grader_frames = [frame for frame in frames if "grader" in Path(frame.filename).parts]
            frame = (grader_frames or frames)[-1]
            name = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.name}"
            self.save_finding(name, data, traceback.format_exc(-12))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return time.process_time() - start_time

    def save_finding(self, name, data, description):
        """Write the input `data` and its `description`, unless `name` was already found."""
        if name in self.finding_names:
            return
        self.finding_names.add(name)
        path = self.directory / ("finding-" + re.sub(r"[^\w-]", "", name))
        path.write_bytes(data)
        path.with_suffix(".txt").write_text(description, errors="replace")
        print(f"{path}: {description.splitlines()[-1][:200]!a}", flush=True)

    def search_by_coverage(self, atheris, seconds):
        """Run the coverage-guided fuzzer of the module `atheris` for `seconds`, and exit."""
        seed_tokens = sorted({token for seed in self.seeds for token in TOKEN.findall(seed)})
        dictionaries = [seed_tokens, BOUNDARY_TOKENS] * 2 + [collect_string_constants()]

        def mutate_input(data, max_size, seed):
            """Mostly replace whole tokens, which keeps JSON, YAML and Python valid more often."""
            rng = random.Random(seed)
            tokens = TOKEN.findall(data)
            if not tokens or rng.random() < 0.4:
                return atheris.Mutate(data, max_size)
            start = rng.randrange(len(tokens))
            end = start + rng.choice([0, 1, 1, 1, 3])
            tokens[start:end] = [rng.choice(rng.choice(dictionaries))]
            return b"".join(tokens)[:max_size]

        flags = [f"-max_total_time={seconds}", "-max_len=16000", "-len_control=0"]
        flags += [f"-artifact_prefix={self.directory}/finding-", str(self.corpus_directory)]
        atheris.Setup(["fuzz", *flags], self.run_input, custom_mutator=mutate_input)
        atheris.Fuzz()

    def search_by_scaling(self, seconds):
        """Time scaled-up inputs for `seconds`, because short inputs hide quadratic time."""
        corpus = [path.read_bytes() for path in self.corpus_directory.iterdir()]
        rng = random.Random()
        deadline = time.monotonic() + seconds
        run_count = 0
        while time.monotonic() < deadline:
            data = rng.choice(rng.choice([self.seeds, corpus]))
            small_input, large_input, description = scale_input(data, rng)
            run_count += 1
            elapsed = self.run_input(large_input)
            if elapsed <= MIN_SLOW_SECONDS:
                continue
            if elapsed > 2 * SCALE_FACTOR * self.run_input(small_input):
                description = f"{elapsed:.1f} s for {description}"
                self.save_finding(f"slow-{run_count}", large_input, description)
        print(f"Done {run_count} runs", file=sys.stderr)


def main(mode, target_name, directory, seconds):
    """Search `target_name` in `mode`, "coverage" or "scaling", in `directory` for `seconds`."""
    warnings.simplefilter("ignore")
    if mode == "scaling":
        Fuzzer(target_name, Path(directory)).search_by_scaling(int(seconds))
        return
    import atheris  # noqa: PLC0415 (an optional dependency, which scaling does not need)

    with atheris.instrument_imports(include=["grader"]):  # stays on, for deferred imports
        Fuzzer(target_name, Path(directory)).search_by_coverage(atheris, int(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
