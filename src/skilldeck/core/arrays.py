"""The values of NumPy and pandas as simpler ones, with their labels and units. Neither library is imported."""

import sys
from collections.abc import Callable
from typing import Any

_FINER_THAN_PYTHON = ("ns", "ps", "fs", "as")


def converter_for(value: object) -> Callable[[Any], Any] | None:
    numpy, pandas = sys.modules["numpy"], sys.modules.get("pandas")
    if isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy
    if isinstance(value, numpy.dtype):
        return str
    if pandas is None:
        return None
    if value is pandas.NA or value is pandas.NaT:
        return lambda missing: None
    converters: dict[type, Callable[[Any], Any]] = {
        pandas.Series: _from_series,
        pandas.DataFrame: _from_table,
        pandas.MultiIndex: list,
        pandas.Index: _cells,
        pandas.api.extensions.ExtensionArray: _cells,
        pandas.api.extensions.ExtensionDtype: str,
        pandas.Timestamp: _from_timestamp,
        pandas.Timedelta: lambda span: span.to_timedelta64(),
        pandas.Period: str,
        pandas.Interval: str,
    }
    return next((convert for kind, convert in converters.items() if isinstance(value, kind)), None)


def _from_numpy(value: Any) -> Any:
    """`tolist` drops the names of a record's fields, and gives a bare count for a time that Python cannot hold."""
    if value is sys.modules["numpy"].ma.masked or (not value.dtype.names and value.dtype.kind not in "mM"):
        return value.tolist()
    if value.ndim:
        return list(value)
    if value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    return _from_time(value[()])


def _from_time(value: Any) -> Any:
    simpler = value.tolist()
    if not isinstance(simpler, int):
        return simpler
    unit, _ = sys.modules["numpy"].datetime_data(value.dtype)
    if unit in _FINER_THAN_PYTHON:
        coarser = value.astype(f"{value.dtype.kind}8[us]")
        if coarser == value:
            return coarser.tolist()
    return str(value)  # such as "2026-03-04T05:06:07.000000001", or "3 months"


def _from_timestamp(moment: Any) -> Any:
    return moment.isoformat() if moment.nanosecond else moment.to_pydatetime()


def _from_series(series: Any) -> Any:
    if _only_counts(series.index):
        return _cells(series)
    if series.index.nlevels == 1 and series.index.is_unique:
        return dict(zip(map(_label, _cells(series.index)), _cells(series), strict=True))
    is_named = series.name is not None and series.name not in series.index.names
    return _from_table(series.to_frame(series.name if is_named else "value"))


def _from_table(table: Any) -> list[dict[Any, Any]]:
    """One object a row, which begins with the row's labels."""
    if not _only_counts(table.index):
        table = table.reset_index(allow_duplicates=True)
    names = [_label(name) for name in table.columns]
    if len(set(names)) < len(names):
        raise ValueError("two columns of a table have the same name")
    columns = [_cells(column) for _, column in table.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _only_counts(index: Any) -> bool:
    """Whether the labels are the positions 0, 1, 2 that pandas gives by itself."""
    is_range = isinstance(index, sys.modules["pandas"].RangeIndex)
    return is_range and index.name is None and (index.start, index.step) == (0, 1)


def _cells(column: Any) -> list[Any]:
    """pandas marks a missing value with NaN."""
    return [None if is_missing else cell for cell, is_missing in zip(column.tolist(), column.isna(), strict=True)]


def _label(label: Any) -> Any:
    if isinstance(label, tuple):  # of a column under several headings
        return " ".join(str(part) for part in label if part != "")
    return label
