# Add after a model's config to use every GPU of each node. For several nodes, add --trainer.num_nodes N.
scale_batch: true  # or the papers' networks would share one small batch among them, and train no faster
trainer:
  accelerator: gpu
  devices: -1
  strategy: ddp
