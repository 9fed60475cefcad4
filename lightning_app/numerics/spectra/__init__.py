"""Spectra: stationary and evolutionary, of one channel and of several."""

from lightning_app.numerics.spectra.stationary import fourier_amplitude, psd

__all__ = ["fourier_amplitude", "psd"]
