"""Draw an assignment's versions: their parameters, option orders, pooled exercises and ids.

Version ids are printed in kits that students hold. The seed strings and the hashed JSON in this
module must therefore never change.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase

from msgspec import Struct

from grader.course.parameters import (
    REQUIRE_KEY,
    Parameters,
    ParameterSampler,
    extract_formulas,
    find_placeholders,
    shuffle_with_seed,
)
from grader.course.signature import find_expression_names
from grader.course.spec_validation import check_known_names, is_usable_name
from grader.course.specs import Pool, Vary, VersionCount
from grader.util.yaml_file import YamlFile

# The keys whose text a kit shows, besides each option's `text`.
_VISIBLE_KEYS = {"about", "introduction", "signature", "starter", "statement", "title"}


@dataclass(frozen=True)
class Version:
    """The draws of one version. The defaults describe an assignment that has no versions."""

    label: str = ""
    version_id: str = ""
    shared_parameters: Parameters = field(default_factory=dict)
    # By exercise id. Each includes the shared parameters.
    exercise_parameters: dict[str, Parameters] = field(default_factory=dict)
    # By question id: the spec's option letters, in the order that students see.
    option_orders: dict[str, list[str]] = field(default_factory=dict)
    excluded_exercise_ids: frozenset[str] = frozenset()  # not drawn from their pools


class _VersionSettings(Struct):
    """The keys of a spec that are read before any placeholder is substituted."""

    versions: VersionCount = 1
    vary: Vary = {}
    pools: list[Pool] = []
    shuffle: bool = True
    practice: bool = False


def is_bank(assignment_file: YamlFile) -> bool:
    """Return whether `assignment_file` has `practice: true`. Raise SpecError if it is invalid."""
    return assignment_file.convert_to(_VersionSettings).practice


def draw_versions(
    seed: str, assignment_file: YamlFile, exercise_files: Mapping[str, YamlFile]
) -> list[Version]:
    """Return the versions that `assignment_file` and `exercise_files` define under `seed`.

    Increasing `versions` leaves the earlier ones unchanged. Raise SpecError for an invalid key.
    """
    settings = assignment_file.convert_to(_VersionSettings)
    if settings.versions == 1 and not settings.practice:
        for file in (assignment_file, *exercise_files.values()):
            _check_nothing_varies(file)
        return [Version()]
    _check_pools(assignment_file, settings.pools, exercise_files)
    sampler = _VersionSampler(seed, assignment_file, settings, exercise_files)
    return [sampler.draw_version(index) for index in range(settings.versions)]


class _VersionSampler:
    """Draws successive versions. Each draw depends on those before it, to balance the values."""

    def __init__(
        self,
        seed: str,
        assignment_file: YamlFile,
        settings: _VersionSettings,
        exercise_files: Mapping[str, YamlFile],
    ) -> None:
        self._seed = seed
        self._pools = settings.pools
        self._pool_draw_counts = Counter[str]()
        _check_parameter_names(assignment_file, settings.vary, {})
        self._shared_sampler = ParameterSampler(assignment_file, settings.vary, seed)
        self._shared_formulas = _find_visible_formulas(assignment_file, settings.vary)
        # The rest are by exercise id.
        self._samplers: dict[str, ParameterSampler] = {}
        self._formulas: dict[str, dict[str, str]] = {}
        self._shuffled_letters: dict[str, list[str]] = {}
        for exercise_id, file in exercise_files.items():
            exercise_settings = file.convert_to(_VersionSettings)
            vary = exercise_settings.vary
            _check_parameter_names(file, vary, settings.vary)
            self._samplers[exercise_id] = ParameterSampler(file, vary, f"{seed}/{exercise_id}")
            self._formulas[exercise_id] = _find_visible_formulas(file, settings.vary | vary)
            options = file.data.get("options")
            if isinstance(options, dict) and exercise_settings.shuffle:
                self._shuffled_letters[exercise_id] = list(options)

    def draw_version(self, index: int) -> Version:
        """Return version number `index`. Call this with 0, 1, 2 and so on, in order."""
        label = _format_label(index)
        shared_parameters, shared_choices = self._shared_sampler.draw_next({})
        excluded_ids = self._draw_excluded_ids(label)
        option_orders = {
            exercise_id: _draw_option_order(f"{self._seed}/{exercise_id}", index, letters)
            for exercise_id, letters in self._shuffled_letters.items()
        }
        exercise_parameters = {}
        exercise_draws = {}
        for exercise_id, sampler in self._samplers.items():
            exercise_parameters[exercise_id], choices = sampler.draw_next(shared_parameters)
            definitions = self._formulas[exercise_id] | choices
            if exercise_id not in excluded_ids and (definitions or exercise_id in option_orders):
                exercise_draws[exercise_id] = [definitions, option_orders.get(exercise_id)]
        # The id covers everything that would change the answers to a kit that is already issued.
        shared_draws = self._shared_formulas | shared_choices
        identity = [self._seed, label, shared_draws, exercise_draws, sorted(excluded_ids)]
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        return Version(
            label=label,
            version_id=f"{label}-{digest[:8]}",
            shared_parameters=shared_parameters,
            exercise_parameters=exercise_parameters,
            option_orders=option_orders,
            excluded_exercise_ids=excluded_ids,
        )

    def _draw_excluded_ids(self, label: str) -> frozenset[str]:
        """Draw the least used exercises of each pool for version `label`, and return the rest."""
        excluded_ids = set[str]()
        for pool in self._pools:
            exercise_ids = sorted(pool.exercises)
            shuffled = shuffle_with_seed(f"{self._seed}/{label}/{exercise_ids[0]}", exercise_ids)
            by_draw_count = sorted(shuffled, key=self._pool_draw_counts.__getitem__)
            self._pool_draw_counts.update(by_draw_count[: pool.draw])
            excluded_ids.update(by_draw_count[pool.draw :])
        return frozenset(excluded_ids)


def _find_visible_formulas(file: YamlFile, vary: Vary) -> dict[str, str]:
    """Return the formulas in `vary` on which the text that students read in `file` depends.

    A version id hashes formulas rather than their values, whose last bits differ between machines.
    """
    worklist = []
    for key_path, text in find_placeholders(file.data):
        if key_path[-1] in _VISIBLE_KEYS or (key_path[0], key_path[-1]) == ("options", "text"):
            for formula in extract_formulas(text):
                worklist += find_expression_names(formula)
    formulas: dict[str, str] = {}
    while worklist:
        name = worklist.pop()
        if name in vary and name not in formulas and not isinstance(vary[name], list):
            formulas[name] = "".join(str(vary[name]).split())
            worklist += find_expression_names(str(vary[name]))
    return formulas


def _format_label(index: int) -> str:
    """Return the label of version number `index`: A to Z, then AA, AB and so on."""
    prefix_number, letter_index = divmod(index, len(ascii_uppercase))
    prefix = ascii_uppercase[prefix_number - 1] if prefix_number else ""
    return prefix + ascii_uppercase[letter_index]


def _draw_option_order(seed: str, version_index: int, letters: list[str]) -> list[str]:
    """Return `letters` in the order of version number `version_index`.

    Each cycle of `len(letters)` versions is a Latin square: every option takes every position once.
    """
    cycle, offset = divmod(version_index, len(letters) or 1)
    shuffled = shuffle_with_seed(f"{seed}/options/{cycle}", letters)
    positions = shuffle_with_seed(f"{seed}/places/{cycle}", range(len(letters)))
    return [shuffled[(position + offset) % len(letters)] for position in positions]


def _check_nothing_varies(file: YamlFile) -> None:
    """Raise SpecError if `file`, of an assignment without versions, has `vary` or `pools`."""
    for key in ("vary", "pools"):
        if isinstance(file.data, dict) and file.data.get(key):
            message = f"`{key}` needs `versions: 2`, or more, in assignment.yaml."
            raise file.create_error((key,), message)


def _check_pools(file: YamlFile, pools: list[Pool], exercise_files: Mapping[str, YamlFile]) -> None:
    """Raise SpecError unless `pools` are disjoint, name `exercise_files`, and each exclude one."""
    pooled_ids = set[str]()
    for index, pool in enumerate(pools):
        key_path = ("pools", index)
        check_known_names(file, (*key_path, "from"), pool.exercises, exercise_files, "exercise")
        if duplicates := pooled_ids.intersection(pool.exercises):
            message = f"`{min(duplicates)}` is in two pools. Remove it from one."
            raise file.create_error(key_path, message)
        if pool.draw >= len(pool.exercises):
            message = f"`draw` must be less than the {len(pool.exercises)} exercises of this pool."
            raise file.create_error((*key_path, "draw"), message)
        pooled_ids.update(pool.exercises)


def _check_parameter_names(file: YamlFile, vary: Vary, shared_vary: Vary) -> None:
    """Raise SpecError if a name in `vary` is invalid, reserved or also in `shared_vary`."""
    for name, definition in vary.items():
        if name == REQUIRE_KEY:
            if not isinstance(definition, str):
                message = "`require` is an expression, such as a != b."
                raise file.create_error(("vary", name), message)
        elif not is_usable_name(name) or name == "latex" or name in shared_vary:
            message = f"The name `{name}` is invalid, or taken in assignment.yaml. Choose another."
            raise file.create_error(("vary", name), message)
