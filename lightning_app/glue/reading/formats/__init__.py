"""One module for each format. A provider's module has a `SIGNATURE` that its text starts with, and `parse(text)`."""

from lightning_app.glue.reading.formats import at2, cosmos, csmip, esm, geonet, itaca, smc

PROVIDERS = (at2, esm, itaca, cosmos, smc, geonet, csmip)
