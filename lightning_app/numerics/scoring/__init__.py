"""Testing an ensemble: damage done on purpose, the simple fills to beat, and the scores."""
