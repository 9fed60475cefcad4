"""Testing a method on samples whose truth is known."""
