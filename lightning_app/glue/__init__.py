"""Layer 3: files, results, Lightning and commands."""
