# The default method, as shipped: 16,200 simulations, each seen once.
name: default
model:
  class_path: lightning_app.glue.training.spectral_module.SpectralModule
data:
  class_path: lightning_app.glue.training.spectral_data.SpectralData
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.broad.Broad
trainer:
  max_epochs: 18
  check_val_every_n_epoch: 3
  gradient_clip_val: 1.0
