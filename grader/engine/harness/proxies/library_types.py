"""Split and rebuild the values of pandas and SymPy, which are imported only when one occurs."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from grader.engine.harness.proxies.plain_types import NotPlainError, PlainType

_SYMPY_MATRIX_NAMES = ("MutableDenseMatrix", "ImmutableDenseMatrix")
_SYMPY_NODE_MODULES = ("sympy.core.", "sympy.functions.", "sympy.sets.", "sympy.logic.")


def _import_pandas() -> Any:
    return import_module("pandas")


def _split_column(column: Any) -> tuple[Any, ...]:
    """Return the kind and the contents of `column`, which is a series, an index or an array."""
    pandas = _import_pandas()
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return "numpy", np.array(column)
    if isinstance(dtype, pandas.CategoricalDtype):
        return "categorical", np.array(pandas.Categorical(column).codes), dtype
    return "extension", np.array(column.astype(object)), str(dtype)


def _build_column(kind: str, values: Any, dtype: Any = None) -> Any:
    """Return the array that `_split_column` split into `kind`, `values` and `dtype`."""
    if kind == "numpy":
        return np.asarray(values)
    if kind == "categorical":
        return _import_pandas().Categorical.from_codes(values, dtype=dtype)
    return _import_pandas().array(values, dtype=str(dtype))


def _split_index(index: Any) -> tuple[Any, ...]:
    """Return the kind, the names and the labels of `index`."""
    pandas = _import_pandas()
    if isinstance(index, pandas.RangeIndex):
        return "range", index.name, range(index.start, index.stop, index.step)
    if isinstance(index, pandas.MultiIndex):
        levels = tuple(index.get_level_values(level) for level in range(index.nlevels))
        return "multi", tuple(index.names), levels
    has_frequency = isinstance(index, pandas.DatetimeIndex | pandas.TimedeltaIndex)
    return "flat", index.name, _split_column(index), index.freqstr if has_frequency else None


def _build_index(kind: str, name: Any, labels: Any, frequency: Any = None) -> Any:
    """Return the index that `_split_index` split into these parts."""
    pandas = _import_pandas()
    if kind == "range":
        return pandas.RangeIndex(labels, name=name)
    if kind == "multi":
        return pandas.MultiIndex.from_arrays(labels, names=name)
    values = _build_column(*labels)
    index = pandas.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _build_series(column: Any, index: Any, name: Any) -> Any:
    values = _build_column(*column)
    return _import_pandas().Series(values, index, dtype=values.dtype, name=name)


def _split_frame(frame: Any) -> tuple[Any, ...]:
    """Return the labels of `frame`, and its values: one array if all have one numeric dtype."""
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "biufc":
        return frame.index, frame.columns, np.array(frame)
    return frame.index, frame.columns, tuple(_split_column(item) for _, item in frame.items())


def _build_frame(index: Any, columns: Any, values: Any) -> Any:
    """Return the data frame that `_split_frame` split into `index`, `columns` and `values`."""
    pandas = _import_pandas()
    if type(values) is np.ndarray:
        return pandas.DataFrame(values, index, columns)
    row_numbers = pandas.RangeIndex(len(index))
    series = [_build_series(column, row_numbers, None) for column in values]
    frame = pandas.DataFrame(dict(enumerate(series)), row_numbers)
    frame.index, frame.columns = index, columns
    return frame


def _split_dtype(dtype: Any) -> tuple[Any, ...]:
    return (dtype.categories, dtype.ordered) if dtype.name == "category" else (str(dtype),)


def _build_dtype(*parts: Any) -> Any:
    pandas = _import_pandas()
    if len(parts) == 2:
        return pandas.CategoricalDtype(*parts)
    return pandas.api.types.pandas_dtype(str(parts[0]))


def _build_timestamp(instant: Any, zone: str) -> Any:
    timestamp = _import_pandas().Timestamp(instant)
    return timestamp.tz_localize("UTC").tz_convert(zone) if zone else timestamp


def _split_expression(expression: Any) -> tuple[Any, ...]:
    """Return the class name of the SymPy `expression`, then the parts that rebuild it."""
    sympy = import_module("sympy")
    node_class = type(expression)
    name = node_class.__name__
    if name in _SYMPY_MATRIX_NAMES:
        return name, *expression.shape, *expression
    if name == "Symbol":
        return name, expression.name, dict(expression._assumptions_orig)
    if name == "Float":
        return name, str(expression), expression._prec
    if isinstance(expression, sympy.Rational):
        return "Rational", expression.p, expression.q
    if isinstance(node_class, sympy.core.singleton.Singleton):
        return "S", name
    if _find_node_class(name) is not node_class or not expression.args:
        raise NotPlainError
    return name, *expression.args


def _find_node_class(name: str) -> Any:
    """Return SymPy's class `name` if it is an operator, a function or a set, or else None."""
    sympy = import_module("sympy")
    node_class = vars(sympy).get(name)
    is_node = isinstance(node_class, type) and issubclass(node_class, sympy.Basic)
    return node_class if is_node and node_class.__module__.startswith(_SYMPY_NODE_MODULES) else None


def _build_expression(name: str, *parts: Any) -> Any:
    """Return a SymPy expression. SymPy evaluates a string operand as code, so none reaches it."""
    sympy = import_module("sympy")
    if name == "Symbol":
        assumptions = {str(key): bool(value) for key, value in parts[1].items()}
        return sympy.Symbol(str(parts[0]), **assumptions)
    if name == "Float":
        return sympy.Float(str(parts[0]), precision=int(parts[1]))
    if name == "Rational":
        return sympy.Rational(*map(int, parts))
    if name == "S":
        constant = getattr(sympy.S, parts[0])
        if issubclass(type(constant), sympy.Basic):
            return constant
    operands = parts[2:] if name in _SYMPY_MATRIX_NAMES else parts
    if not all(issubclass(type(operand), sympy.Basic) for operand in operands):
        raise TypeError(f"an operand of {name} is not an expression")
    if name in _SYMPY_MATRIX_NAMES:
        return getattr(sympy, name)(int(parts[0]), int(parts[1]), operands)
    return _find_node_class(name)(*operands)


_PANDAS_TYPES = {
    "DataFrame": PlainType("frame", _split_frame, _build_frame),
    "Series": PlainType(
        "series", lambda series: (_split_column(series), series.index, series.name), _build_series
    ),
    "Timestamp": PlainType(
        "timestamp", lambda value: (value.to_datetime64(), str(value.tz or "")), _build_timestamp
    ),
    "Timedelta": PlainType(
        "duration",
        lambda value: (value.to_timedelta64(),),
        lambda duration: _import_pandas().Timedelta(duration),
    ),
    "Period": PlainType(
        "period",
        lambda value: (value.ordinal, value.freqstr),
        lambda ordinal, frequency: _import_pandas().Period(ordinal=ordinal, freq=frequency),
    ),
    "Interval": PlainType(
        "interval",
        lambda value: (value.left, value.right, value.closed),
        lambda *parts: _import_pandas().Interval(*parts),
    ),
    "NAType": PlainType("na", lambda _: (), lambda: _import_pandas().NA),
    "NaTType": PlainType("nat", lambda _: (), lambda: _import_pandas().NaT),
}
_INDEX = PlainType("index", _split_index, _build_index)
_COLUMN = PlainType("column", _split_column, _build_column)
_DTYPE = PlainType("extension-dtype", _split_dtype, _build_dtype)
_EXPRESSION = PlainType("expression", _split_expression, _build_expression)
LIBRARY_TYPES = [*_PANDAS_TYPES.values(), _INDEX, _COLUMN, _DTYPE, _EXPRESSION]


def find_library_type(value: Any) -> PlainType | None:
    """Return the entry for `value` if it is data of pandas or SymPy, or else None."""
    value_class = type(value)
    package = str(value_class.__module__).partition(".")[0]
    if package == "sympy":
        is_matrix = value_class.__name__ in _SYMPY_MATRIX_NAMES
        return _EXPRESSION if is_matrix or isinstance(value, sys.modules["sympy"].Basic) else None
    if package != "pandas":
        return None
    pandas = _import_pandas()
    for base, plain_type in (
        (pandas.Index, _INDEX),
        (pandas.api.extensions.ExtensionArray, _COLUMN),
        (pandas.api.extensions.ExtensionDtype, _DTYPE),
    ):
        if isinstance(value, base):
            return plain_type
    return _PANDAS_TYPES.get(value_class.__name__)
