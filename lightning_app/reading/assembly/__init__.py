"""From what a file says to a record: the time grid, the damage and the units."""
