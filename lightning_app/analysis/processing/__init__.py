"""From recorded samples to ground motion: the steps, and the choice of the filter's corners."""
