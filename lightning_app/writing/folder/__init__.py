"""An output folder: each recording's own, and the overview of them all."""
