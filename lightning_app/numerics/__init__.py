"""Layer 1: NumPy and SciPy. Imports nothing from the layers above, and never torch."""
