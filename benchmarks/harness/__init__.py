"""What the benchmarks share: real records damaged on purpose, the methods that complete them, and the scores."""
