"""One module for each format. A provider's module has a `SIGNATURE` that its text starts with, and `parse(text)`."""

from lightning_app.reading.formats import afad, asa, at2, caltech, cosmos, cwb, esm, geonet, itaca, saf, smc

PROVIDERS = (at2, esm, itaca, cosmos, smc, geonet, caltech, cwb, afad, asa, saf)
