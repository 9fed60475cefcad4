"""The Gaussian process that an evolutionary spectrum defines, and exact draws of its lost samples."""
