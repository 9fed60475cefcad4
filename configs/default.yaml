# The default method. The shipped weights carry on from earlier ones; docs/method.md has the command.
name: default
model:
  class_path: lightning_app.glue.training.spectral_module.SpectralModule
  init_args:
    learning_rate: 0.0011
data:
  class_path: lightning_app.glue.training.spectral_data.SpectralData
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.broad.Broad
    batch_size: 3
    epoch_batches: 200
    lost_ends: 0.05
    seed: 3
    num_workers: 1  # each simulates about 40 recordings a second while the network trains
trainer:
  max_epochs: 34
  check_val_every_n_epoch: 17
  gradient_clip_val: 12.0  # a tighter clip mutes the records with large errors, and leaves the bands too narrow
