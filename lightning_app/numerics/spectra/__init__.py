"""Spectra: stationary and evolutionary, of one channel and of several."""

from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.spectra.fourier import fourier_amplitude
from lightning_app.numerics.spectra.representation import represent
from lightning_app.numerics.spectra.stationary import Spectrum, psd, usual_segment_s
from lightning_app.numerics.spectra.wavelets import epsd
