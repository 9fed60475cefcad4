"""The networks, in plain torch, with no Lightning."""
