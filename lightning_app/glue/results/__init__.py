"""A reconstruction, and the files and pictures made from it."""
