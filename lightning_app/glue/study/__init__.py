"""`gapspec study`: models × windows × damage, scored on complete records."""
