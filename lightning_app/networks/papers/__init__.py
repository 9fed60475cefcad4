"""The four networks of the papers, which predict from a window of samples, and the ways of drawing with them."""
