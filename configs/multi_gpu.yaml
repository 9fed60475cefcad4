# Add after a model's config to use every GPU of each node. For several nodes, add --trainer.num_nodes N.
trainer:
  accelerator: gpu
  devices: -1
  strategy: ddp
