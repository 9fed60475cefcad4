"""Finding and reading the files that describe records: instruments' responses, and catalogues of events."""
