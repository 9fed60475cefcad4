"""Training and evaluation with Lightning: modules, data, callbacks and metrics."""
