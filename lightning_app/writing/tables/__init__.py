"""CSV and JSON tables."""
