"""The sizes and inputs of one case: drawn from their specs, or given by a practice case."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import structs

from grader.course.compile.random_arrays import MAX_ENTRY_COUNT, ArraySampler, check_entry_count
from grader.course.signature import find_expression_names
from grader.course.spec_validation import get_signature
from grader.course.specs import (
    USE_DEFAULT,
    CaseOverride,
    Dtype,
    FunctionSpec,
    Input,
    InputType,
    Shape,
    Structure,
)
from grader.engine.judge.values import evaluate_expression
from grader.model.values import (
    OPAQUE_SELF,
    CallableInput,
    OpaqueValue,
    RngInput,
    decode_value,
    encode_value,
)

_MAX_ATTEMPT_COUNT = 2000  # to draw inputs that satisfy `require`
_CONTAINER_TYPES: dict[InputType | None, Any] = {
    InputType.LIST: list,
    InputType.TUPLE: tuple,
    InputType.DICT: dict,
    InputType.SET: set,
    InputType.TEXT: str,
}
_NUMPY_DTYPES: dict[Dtype | None, Any] = {
    Dtype.INT: np.int64,
    Dtype.COMPLEX: complex,
    Dtype.BOOL: bool,
}


class InvalidInputError(Exception):
    """The size or input `name` cannot be produced, or `name` is "require" and is not satisfied."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class CaseInputs:
    """The sizes and input values of one case of `spec`, which `draw` or `assign` fills in.

    An expression may use the solution's `namespace`, `rng`, and earlier sizes and inputs. With
    `round_values`, drawn numbers are short enough to read, where that keeps their properties.
    """

    def __init__(
        self, spec: FunctionSpec, namespace: dict[str, Any], rng: Any, round_values: bool
    ) -> None:
        self._spec = spec
        self._namespace = namespace
        self._rng = rng
        self._defaults = get_signature(spec).defaults
        self._array_sampler = ArraySampler(rng, self.evaluate, round_values)
        self.sizes: dict[str, int] = {}
        self.values: dict[str, Any] = {}
        self.omitted_parameters: list[str] = []

    def evaluate(self, expression: Any) -> Any:
        """Return the value of `expression` if it is a string, and else `expression` itself."""
        if not isinstance(expression, str):
            return expression
        values = {name: value for name, value in self.values.items() if name != "rng"}
        namespace = {**self._namespace, "rng": self._rng, **self.sizes, **values}
        return evaluate_expression(expression, namespace)

    def resolve_shape(self, shape: Shape) -> tuple[int, ...]:
        """Return `shape` with each size name or expression replaced by its value."""
        return tuple(self.sizes.get(str(size)) or int(self.evaluate(size)) for size in shape)

    def draw(self, overrides: Mapping[str, CaseOverride], use_min_sizes: bool = False) -> None:
        """Draw all sizes and inputs under the hidden entry `overrides`, until `require` holds.

        With `use_min_sizes`, each size is its lower bound. Raise InvalidInputError on failure.
        """
        for _ in range(_MAX_ATTEMPT_COUNT):
            self.omitted_parameters = []
            for name, size in self._spec.sizes.items():
                with _wrap_input_errors(name):
                    self.sizes[name] = self._draw_size(overrides.get(name, size), use_min_sizes)
            for name, input_spec in self._spec.inputs.items():
                override = overrides.get(name)
                if name == "count" and not isinstance(override, Input):
                    override = None  # it is the number of cases, and not this input's value
                with _wrap_input_errors(name):
                    self._draw_input(name, input_spec, override)
            if self._is_requirement_met():
                return
        raise InvalidInputError(
            "require",
            f"None of {_MAX_ATTEMPT_COUNT} draws met `require`. Loosen it, or the ranges.",
        )

    def assign(self, values: Mapping[str, Any], overrides: Mapping[str, CaseOverride]) -> None:
        """Set the inputs to a practice case's `values`, and infer the sizes from their shapes.

        Only `type` and `dtype` apply from `overrides`, the group's first hidden entry. Raise
        InvalidInputError if a value is missing or invalid, or if `require` does not hold.
        """
        for name, input_spec in self._spec.inputs.items():
            override = overrides.get(name)
            if isinstance(override, Input):
                input_spec = structs.replace(
                    input_spec,
                    dtype=override.dtype or input_spec.dtype,
                    type=override.type or input_spec.type,
                )
            with _wrap_input_errors(name):
                self._assign_input(name, input_spec, values)
                self._infer_sizes(name, input_spec)
        for name, input_spec in self._spec.inputs.items():
            with _wrap_input_errors(name):
                self._check_shape(name, input_spec)
        if not self._is_requirement_met():
            message = "This practice case does not meet `require`. Change its values."
            raise InvalidInputError("require", message)

    def _is_requirement_met(self) -> bool:
        """Return whether the spec's `require`, if any, holds for the current values."""
        if not self._spec.require:
            return True
        with _wrap_input_errors("require"):
            result = self.evaluate(self._spec.require)
        return bool(result)

    def _draw_size(self, size: Any, use_minimum: bool) -> int:
        """Return an integer in `size` (one value or a range): the lowest if `use_minimum`."""
        low, high = map(self.evaluate, size if isinstance(size, list) else [size, size])
        if not 0 <= low <= high <= MAX_ENTRY_COUNT:
            raise ValueError(
                f"{low} to {high} must be a rising range within 0 to {MAX_ENTRY_COUNT}"
            )
        return int(low if use_minimum else self._rng.randint(low, high + 1))

    def _draw_input(self, name: str, input_spec: Input, override: CaseOverride | None) -> None:
        """Set the input `name` from `input_spec` and `override`, or leave it to its default."""
        has_only_default = name in self._defaults and not input_spec.has_value_source
        if override == USE_DEFAULT or (override is None and has_only_default):
            self._omit_parameter(name)
            return
        if isinstance(override, int | float):
            override = Input(value=override)
        if isinstance(override, Input):
            input_spec = _apply_override(input_spec, override)
        self.values[name] = self._generate_value(name, input_spec)
        self._check_shape(name, input_spec)

    def _omit_parameter(self, name: str) -> None:
        """Record that the call does not pass `name`, which therefore has its default value."""
        self.values[name] = self._defaults[name]
        self.omitted_parameters.append(name)

    def _assign_input(self, name: str, input_spec: Input, values: Mapping[str, Any]) -> None:
        """Set the input `name` from `values`, else from its default, else from `input_spec`."""
        is_generator = input_spec.type is InputType.GENERATOR
        if name in values and input_spec.function:
            self.values[name] = self._create_callable(name, str(values[name]))
        elif name in values and not is_generator:
            self.values[name] = self._parse_value(name, input_spec, values[name])
        elif name in self._defaults:
            self._omit_parameter(name)
        elif input_spec.function or input_spec.value is not None or is_generator:
            self.values[name] = self._generate_value(name, input_spec)
        else:
            raise ValueError("give it a value in this practice case")

    def _parse_value(self, name: str, input_spec: Input, yaml_value: Any) -> Any:
        """Return the input `name` for a practice case's `yaml_value`: a literal or expression."""
        is_text = input_spec.type is InputType.TEXT or type(self._defaults.get(name)) is str
        is_literal = is_text or yaml_value in (input_spec.choices or ())
        value = yaml_value if is_literal else self.evaluate(yaml_value)
        if input_spec.dtype is Dtype.INT and np.size(value) and np.asarray(value).dtype != int:
            raise ValueError("write it with whole numbers, as its dtype is int")
        return self._convert_value(name, input_spec, value)

    def _infer_sizes(self, name: str, input_spec: Input) -> None:
        """Set each size in the shape of `input_spec` that is unset from the value of `name`."""
        actual_shape = self._get_shape(name, input_spec)
        shape = _filter_shapes(input_spec, len(actual_shape))[0]
        for size, length in zip(shape, actual_shape, strict=False):
            if size in self._spec.sizes:
                self.sizes.setdefault(str(size), length)

    def _generate_value(self, name: str, input_spec: Input) -> Any:
        """Return a value for the input `name`, produced as `input_spec` describes."""
        if input_spec.function:
            return self._create_callable(name, input_spec.function)
        if input_spec.type is InputType.GENERATOR:
            return RngInput(int(self._rng.randint(2**31 - 1)))
        if input_spec.value is not None:
            value = self.evaluate(input_spec.value)
        elif input_spec.choices:
            value = input_spec.choices[self._rng.randint(len(input_spec.choices))]
        elif input_spec.type in (InputType.DICT, InputType.TEXT):
            raise ValueError("give it `choices`, or an expression as its `value`")
        else:
            shapes = input_spec.shapes
            shape = shapes[self._rng.randint(len(shapes)) if len(shapes) > 1 else 0]
            typed_spec = structs.replace(input_spec, dtype=self._get_dtype(name, input_spec))
            value = self._array_sampler.draw_array(typed_spec, self.resolve_shape(shape))
        if input_spec.scale:
            value = value * self._array_sampler.draw_scale(input_spec.scale)
        if input_spec.sorted:
            value = np.sort(value) if isinstance(value, np.ndarray) else sorted(value)
        return self._convert_value(name, input_spec, value)

    def _create_callable(self, name: str, source: str) -> CallableInput:
        """Return the function input `name` for `source`, with the sizes and inputs that it uses."""
        used_names = set(find_expression_names(source)) - {name}
        available = self.sizes | self.values
        function = CallableInput(source, {k: v for k, v in available.items() if k in used_names})
        if not callable(function.create_value()):
            raise ValueError('write `function` as in "lambda x: a * x"')
        return function

    def _get_dtype(self, name: str, input_spec: Input) -> Dtype | None:
        """Return the dtype in `input_spec`, else that of an int or bool default for `name`."""
        default_type = type(self._defaults.get(name))
        return input_spec.dtype or {int: Dtype.INT, bool: Dtype.BOOL}.get(default_type)

    def _convert_value(self, name: str, input_spec: Input, value: Any) -> Any:
        """Return `value` as an array or a number, unless `input_spec` asks for a built-in type."""
        if input_spec.type in _CONTAINER_TYPES or (input_spec.choices and not input_spec.shape):
            return _convert_to_builtin(input_spec, value)
        if name in self._defaults and (value is None or isinstance(value, str)):
            return value
        array = np.asarray(value)
        if array.dtype.kind not in "biufc" or not np.isfinite(array).all():
            raise ValueError(
                "it must be finite numbers, in rows of equal length; or else give its `type`"
            )
        dtype = self._get_dtype(name, input_spec)
        if dtype is Dtype.INT and not input_spec.dtype and (array != array.round()).any():
            dtype = None  # an integer default does not rule out a fractional value
        inferred_dtype = complex if array.dtype.kind == "c" else float
        array = np.array(array, _NUMPY_DTYPES.get(dtype, inferred_dtype), order="C")
        return array.item() if array.ndim == 0 else array

    def _get_shape(self, name: str, input_spec: Input) -> tuple[int, ...]:
        """Return the shape of the value of `name`, to the depth that `input_spec` describes."""
        value = self.values[name]
        if isinstance(value, np.ndarray | int | float | complex):
            return np.shape(value)
        if not input_spec.shape or not hasattr(value, "__len__"):
            return ()
        is_one_dimensional = max(map(len, input_spec.shapes)) == 1
        return (len(value),) if is_one_dimensional else np.shape(value)

    def _check_shape(self, name: str, input_spec: Input) -> None:
        """Raise ValueError if the value of `name` is too large or has no shape in `input_spec`."""
        actual_shape = self._get_shape(name, input_spec)
        is_omitted = name in self.omitted_parameters
        if is_omitted or input_spec.function or input_spec.type is InputType.SET:
            return
        check_entry_count(actual_shape)
        shapes = _filter_shapes(input_spec, len(actual_shape))
        expected_shapes = [self.resolve_shape(shape) for shape in shapes]
        if actual_shape not in expected_shapes:
            raise ValueError(f"its shape is {actual_shape}, but `shape` says {expected_shapes[0]}")


def describe_opaque_value(value: Any) -> str:
    """Return a description of the first item in `value` that is not plain data, or "" if none."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return next(filter(None, map(describe_opaque_value, value)), "")
    return value.description if isinstance(value, OpaqueValue) and value != OPAQUE_SELF else ""


@contextmanager
def _wrap_input_errors(name: str) -> Iterator[None]:
    """Convert any exception into an InvalidInputError for the size or input `name`."""
    try:
        yield
    except Exception as error:
        prefix = "" if type(error) is ValueError else f"{type(error).__name__}: "
        raise InvalidInputError(name, f"`{name}` cannot be made: {prefix}{error}.") from None


def _filter_shapes(input_spec: Input, dimension_count: int) -> list[Shape]:
    """Return the shapes in `input_spec` with `dimension_count` axes, or else only its first."""
    shapes = input_spec.shapes
    return [shape for shape in shapes if len(shape) == dimension_count] or shapes[:1]


def _apply_override(input_spec: Input, override: Input) -> Input:
    """Return `input_spec` with the fields of `override`, minus inherited ones that conflict."""
    changes = override.explicit_attributes
    has_spectrum = bool(changes.keys() & {"condition", "rank", "eigenvalues"})
    if has_spectrum or override.range or override.choices or override.structure is Structure.ZERO:
        changes.setdefault("value", None)
        changes.setdefault("choices", None)
    if has_spectrum:
        changes.setdefault("range", None)
    if override.value is not None:
        changes.setdefault("scale", None)
    return structs.replace(input_spec, **changes)


def _convert_to_builtin(input_spec: Input, value: Any) -> Any:
    """Return `value` as plain data of the `type` in `input_spec`. Raise ValueError if it is not."""
    if isinstance(value, np.ndarray) or (input_spec.shape and input_spec.dtype):
        value = np.asarray(value, _NUMPY_DTYPES.get(input_spec.dtype)).tolist()
    if input_spec.type in _CONTAINER_TYPES:
        value = _CONTAINER_TYPES[input_spec.type](value)
    value = decode_value(encode_value(value, MAX_ENTRY_COUNT), is_input=True)
    if description := describe_opaque_value(value):
        raise ValueError(f"it holds {description}, which cannot be an input")
    return value
