"""Tables: delimited text, workbooks, arrays and pandas objects."""

from lightning_app.glue.reading.tables.sources import from_array, from_pandas, from_text, from_workbook

__all__ = ["from_array", "from_pandas", "from_text", "from_workbook"]
