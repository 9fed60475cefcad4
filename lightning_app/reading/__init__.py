"""From files and arrays to records.

A reader turns its format into `Channel`s, which hold what the file says. `assembly` then does the same to each:
it lays the samples on their grid, finds the damage and converts to SI.
"""

from lightning_app.reading.objects import as_records, read
