# Add after a model's config to train in bfloat16 where that is safe. Weights and recurrences stay in float32,
# and imputation runs outside mixed precision. On a GPU without bfloat16, add --trainer.precision 16-mixed.
trainer:
  precision: bf16-mixed
