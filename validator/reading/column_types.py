"""How one column's cells become its values, the same way in every chunk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

from validator.reading.dates import MOMENT, Order, read_dates
from validator.reading.numbers import MISSING_TEXT, Mark, blanked, by_spelling, read_numbers
from validator.reading.table import Kind

Form = Literal["int", "float", "float32", "bool", "flag", "date", "label", "words", "text", "unusable"]

_NUMBER_TYPES: dict[Form, type[pl.DataType]] = {
    "int": pl.Int64,
    "float": pl.Float64,
    "float32": pl.Float32,
    "bool": pl.Boolean,
    "flag": pl.Float64,
}


@dataclass(frozen=True)
class ColumnType:
    """`flag` is a boolean with gaps. `text` is left as it is, `label` is trimmed, and in `words` NA is missing too."""

    form: Form
    mark: Mark = "."
    order: Order = "dmy"

    @property
    def kind(self) -> Kind:
        return "number" if self.form in _NUMBER_TYPES else "date" if self.form == "date" else "text"

    def values(self, cells: pl.Series) -> Any:
        """A NumPy array, or for text a pandas string array."""
        if self.kind == "number":
            return self._numbers(cells).cast(_NUMBER_TYPES[self.form]).to_numpy()
        if self.kind == "date":
            moments = cells.cast(MOMENT) if is_moment(cells.dtype) else read_dates(written(cells), self.order)
            return moments.to_numpy()
        return pd.array(self._text(cells).to_arrow(), dtype=pd.StringDtype("pyarrow", na_value=np.nan))

    def _numbers(self, cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.Decimal):
            # Through its digits, a decimal gives the nearest float.
            return cells.cast(pl.String)
        if isinstance(cells.dtype, pl.Duration):
            return cells.dt.total_microseconds() / 1e6
        if cells.dtype != pl.String:
            return cells
        if self.form in ("bool", "flag"):
            words = cells.str.strip_chars().str.to_lowercase()
            return words.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)
        return read_numbers(cells, self.mark)

    def _text(self, cells: pl.Series) -> pl.Series:
        if self.form == "unusable":
            return pl.Series(dtype=pl.String).extend_constant(None, len(cells))
        text = written(cells)
        return text if self.form == "text" else by_spelling(self._trimmed, text)

    def _trimmed(self, text: pl.Series) -> pl.Series:
        text = text.str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC")
        return blanked(text, text.is_in([""] if self.form == "label" else MISSING_TEXT))


def is_moment(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Date | pl.Datetime)


def written(cells: pl.Series) -> pl.Series:
    """Cells of any type as a person would write them: 7.0 is "7"."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    text = cells.cast(pl.String)
    if isinstance(cells.dtype, pl.Decimal):
        return text.str.replace(r"\.0+$", "")
    if isinstance(cells.dtype, pl.Datetime):
        return text.str.replace(r"(?: 00:00:00)?\.0+$", "")
    return text.str.to_titlecase() if cells.dtype == pl.Boolean else text
