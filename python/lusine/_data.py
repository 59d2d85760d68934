"""Takes arrays, dicts and data frames apart into NumPy arrays. The library then applies the rules for files.

No library of data frames is imported here: a frame can only come from one that the caller has imported.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import refusal


class Column(NamedTuple):
    """An array for the library."""

    values: NDArray[Any] | str
    """Numbers, or words for what else the column holds."""
    has_missing: bool = False
    """Whether each NaN stands for a missing value."""


def unpack(data: Any, *, may_be_matrix: bool = False) -> Column | list[tuple[str, Column]]:
    """One array, or a table's columns with their names. A struct's fields have names such as `hit.t`."""
    if may_be_matrix and _is(data, "pandas", "DataFrame") and _has_matrix_labels(data):
        data = {place: column for place, (_, column) in enumerate(data.items())}
    columns = list(_flatten("", data))
    if (
        may_be_matrix
        and columns
        and all(re.fullmatch(rf"(column_)?{at}", name) for at, (name, _) in enumerate(columns))
    ):
        return _side_by_side([column for _, column in columns])
    return columns[0][1] if len(columns) == 1 and not columns[0][0] else columns


def _is(value: object, module: str, *classes: str) -> bool:
    """Whether a value is of one of a module's classes. It cannot be, unless that module has been imported."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in classes)


def _has_matrix_labels(frame: Any) -> bool:
    """Whether a pandas frame's labels are numbers or repeat its index, and so are no names of fields."""
    return frame.columns.dtype.kind in "iuf" or frame.columns.equals(frame.index)


def _side_by_side(columns: list[Column]) -> Column:
    """Makes a matrix of a table's columns."""
    arrays = []
    for column in columns:
        if isinstance(column.values, str):
            return column
        arrays.append(column.values)
    if len({array.shape for array in arrays}) > 1 or arrays[0].ndim == 0:
        return Column("columns that form no matrix")
    is_mixed = len({array.dtype for array in arrays}) > 1
    matrix = _array(np.stack(arrays, 1, dtype=object).tolist()) if is_mixed else np.stack(arrays, 1)
    return Column(matrix, any(column.has_missing for column in columns))


def _array(items: Any) -> NDArray[Any]:
    """As `np.asarray`, but a float among whole numbers does not make the large ones lose bits."""
    array = np.asarray(items)
    if isinstance(items, list | tuple) and array.dtype.kind == "f" and (np.abs(array) >= np.float64(2**53)).any():
        exact = np.array(items, object)
        if all(-(2**63) <= item < 2**63 and item == int(item) for item in exact.flat):
            return exact.astype(np.int64)
    return array


def _flatten(name: str, data: Any) -> Iterator[tuple[str, Column]]:
    fields = _fields(data)
    if fields is None:
        values, missing = _to_numpy(data)
        rows = values.tolist() if values.dtype == object and values.ndim == 1 else []
        keys = dict.fromkeys(key for row in rows if isinstance(row, Mapping) for key in row)
        if not keys:
            yield name, _column(values, missing)
            return
        fields = [(key, [row.get(key) if isinstance(row, Mapping) else None for row in rows]) for key in keys]
    for field, part in fields:
        yield from _flatten(f"{name}.{field}" if name else str(field), part)


def _fields(data: Any) -> list[tuple[Any, Any]] | None:
    """The named parts of a table or of a column of structs."""
    if isinstance(data, np.ndarray | np.void):
        return [(name, data[name]) for name in data.dtype.names] if data.dtype.names else None
    if isinstance(data, Mapping):
        return list(data.items())
    if _is(data, "pandas", "DataFrame"):
        levels = [(name, level) for level, name in enumerate(data.index.names) if name not in (None, *data.columns)]
        return [(name, data.index.get_level_values(level)) for name, level in levels] + list(data.items())
    if _is(data, "polars", "LazyFrame"):
        return _fields(data.collect())
    if _is(data, "polars", "DataFrame"):
        return list(data.to_dict().items())
    if _is(data, "polars", "Series"):
        return _fields(data.struct.unnest()) if _is(data.dtype, "polars", "Struct") else None
    if _is(data, "pyarrow", "Table", "RecordBatch"):
        return list(zip(data.column_names, data.columns, strict=True))
    if _is(data, "pyarrow", "Array", "ChunkedArray"):
        is_struct = _is(data.type, "pyarrow", "StructType")
        return list(zip((field.name for field in data.type), data.flatten(), strict=True)) if is_struct else None
    if hasattr(data, "__arrow_c_stream__") and not _is(data, "pandas", "Series"):
        try:
            import pyarrow
        except ImportError:
            raise refusal(f"to load a `{type(data).__name__}`, install pyarrow") from None
        return _fields(pyarrow.table(data))
    return None


def _to_numpy(data: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """An array's values, and which of them are missing, if its library knows."""
    if _is(data, "numpy.ma", "MaskedArray"):
        return data.data, np.ma.getmaskarray(data)
    if _is(data, "pandas", "Series", "Index"):
        return data.to_numpy(), np.asarray(data.isna())
    if _is(data, "polars", "Series"):
        return data.to_numpy(), data.is_null().to_numpy()
    if _is(data, "pyarrow", "Array", "ChunkedArray"):
        return data.to_numpy(zero_copy_only=False), data.is_null().to_numpy(zero_copy_only=False)
    try:
        return _array(data), None
    except ValueError:
        return np.fromiter(data, object), None


def _column(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> Column:
    if missing is not None and missing.any() and values.dtype.kind in "biufO":
        mask = missing.reshape(missing.shape + (1,) * (values.ndim - missing.ndim))
        if values.dtype != object:
            return Column(np.where(mask, np.nan, values), has_missing=True)
        values = values.copy()
        values[missing] = None
    if values.dtype == object:
        return _from_objects(values)
    return Column(values if values.dtype.kind in "biuf" else _contents(values))


def _from_objects(values: NDArray[Any]) -> Column:
    """Makes one array of Python's numbers, or of lists of them. `None` is a missing value."""
    items = values.ravel().tolist()
    present = [item for item in items if item is not None]
    if any(isinstance(item, str | bytes) for item in present):
        return Column("text")
    try:
        known = _array(present)
    except ValueError:
        return Column("lists of different lengths")
    inner = _from_objects(known) if known.dtype == object and known.ndim > 1 else Column(known)
    if isinstance(inner.values, str) or inner.values.dtype.kind not in "biuf":
        return Column(inner.values if isinstance(inner.values, str) else _contents(inner.values))
    shape = values.shape + inner.values.shape[1:]
    if len(present) == len(items):
        return Column(inner.values.reshape(shape), inner.has_missing)
    filled = np.full((len(items), *inner.values.shape[1:]), np.nan)
    filled[[item is not None for item in items]] = inner.values
    return Column(filled.reshape(shape), has_missing=True)


def _contents(values: NDArray[Any]) -> str:
    kind = values.dtype.kind
    if kind == "O":
        return f"objects of the type `{type(values.flat[0]).__name__}`"
    return "text" if kind in "SUT" else "times" if kind in "Mm" else str(values.dtype)
