"""The default method: a network infers the evolutionary spectrum, and the gaps are drawn from its Gaussian process."""

from lightning_app.networks.spectral.imputer import SpectralImputer

__all__ = ["SpectralImputer"]
