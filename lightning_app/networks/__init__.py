"""Layer 2: plain torch. Imports the numerics, and never Lightning."""
