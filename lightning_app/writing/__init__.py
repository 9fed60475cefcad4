"""From estimates to files: NetCDF, tables, exports, figures and the report."""
