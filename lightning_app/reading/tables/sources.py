"""Tables that are not text: workbooks, arrays and pandas objects."""

import io
import re
import warnings
from dataclasses import replace

import pandas as pd

from lightning_app.reading.channel import Channel, left_out
from lightning_app.reading.options import Options
from lightning_app.reading.tables.columns import to_channels
from lightning_app.reading.tables.headings import STAMP, TIME, split_unit
from lightning_app.reading.tables.table import Table
from lightning_app.reading.tables.text import NO_TABLE, NoTable, check_width, from_text
from lightning_app.records import Floats, InputError


def from_workbook(content: bytes, options: Options) -> list[Channel]:
    """The channels of each sheet that holds a record."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
            sheets = pd.read_excel(
                io.BytesIO(content), sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
            )
    except Exception:  # openpyxl lets the errors of its zip and XML parsers through
        raise InputError(
            "it is a document that cannot be read as an .xlsx workbook; save it as one, or as CSV"
        ) from None
    found, refused = {}, {}
    for title, sheet in sheets.items():
        cells = sheet.replace(r"[\r\n]+", " ", regex=True)
        # Commas would let two columns of whole numbers pass for one of decimals.
        text = cells.to_csv(sep=";", header=False, index=False, lineterminator="\n")
        try:
            found[title] = from_text(re.sub('(?m)^(;*|"")$', "", text), options, "xlsx", "row")
        except NoTable:
            continue
        except InputError as error:
            refused[title] = str(error)
    if not found:
        raise InputError(next((f"sheet {title}: {reason}" for title, reason in refused.items()), NO_TABLE))
    skipped = [left_out(f"Sheet {title}", reason) for title, reason in refused.items()]
    return [
        replace(
            channel,
            component=f"{title}.{channel.component}" if len(found) > 1 else channel.component,
            flags=(*channel.flags, *skipped),
        )
        for title, channels in found.items()
        for channel in channels
    ]


def from_array(values: Floats, format: str, options: Options) -> list[Channel]:
    check_width(values.shape[1])
    return to_channels(Table(pd.DataFrame(values), [""] * values.shape[1], format, "row"), options)


def from_pandas(data: pd.Series | pd.DataFrame, options: Options) -> list[Channel]:
    """Time is a column named so, or else the index: dates, durations, seconds as floats, or sample numbers."""
    frame = data.to_frame() if isinstance(data, pd.Series) else data
    names = [name if isinstance(name, str) else "" for name in frame.columns]
    cells = frame.reset_index(drop=True).infer_objects()
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    timed = len(names) > 1 and any(TIME.fullmatch(split_unit(name)[0].lower()) for name in names)
    tells_time = index.dtype.kind in "iufmM" or (len(index) and STAMP.match(str(index[0])))
    if not timed and tells_time and not isinstance(index, pd.RangeIndex):
        name, units = split_unit(str(index.name))
        counts = index.dtype.kind in "iu" and not TIME.fullmatch(name.lower())
        names.insert(0, "index" if counts else f"time ({units or 's'})")
        cells = pd.concat([index.to_series(index=cells.index), cells], axis=1)
    names = [name or "channel" for name in names]
    return to_channels(Table(cells, names, "pandas", "row"), options)
