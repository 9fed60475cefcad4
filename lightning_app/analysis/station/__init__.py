"""What the instruments of one station do for each other."""
