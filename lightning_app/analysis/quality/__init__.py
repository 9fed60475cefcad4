"""How far a channel's values can be relied on: grades, flags and the verdict."""
