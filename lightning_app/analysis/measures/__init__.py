"""The measures and spectra, and how every draw is put through them."""
