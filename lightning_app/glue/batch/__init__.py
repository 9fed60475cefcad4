"""Many files in, one folder of results per record out."""
