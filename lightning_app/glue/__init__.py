"""What users call: results, batches, Lightning and commands."""
