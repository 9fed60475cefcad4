"""One module for each format. A provider's module has a `SIGNATURE` that its text starts with, and `parse(text)`."""

PROVIDERS = ()
