"""Arrays in, arrays out: NumPy, SciPy and numba, and never torch."""
