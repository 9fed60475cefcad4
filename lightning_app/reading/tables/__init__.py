"""Tables: delimited text, loggers' layouts, workbooks, arrays and pandas objects."""

from lightning_app.reading.tables import ndbc, toa5
from lightning_app.reading.tables.sources import from_array, from_pandas, from_workbook
from lightning_app.reading.tables.text import from_text
from lightning_app.reading.tables.variables import from_variables

LOGGERS = (toa5, ndbc)  # each has a `SIGNATURE` that finds its first line, and `parse(text, options)`
