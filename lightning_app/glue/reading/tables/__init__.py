"""Tables: delimited text, workbooks, arrays and pandas objects."""

from lightning_app.glue.reading.tables.sources import from_array, from_pandas, from_workbook
from lightning_app.glue.reading.tables.text import from_text

__all__ = ["from_array", "from_pandas", "from_text", "from_workbook"]
