"""Ground motion: filters and integrals, intensity measures, response spectra, and noise."""
