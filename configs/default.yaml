# The default method, as shipped.
name: default
model:
  class_path: lightning_app.glue.training.spectral_module.SpectralModule
data:
  class_path: lightning_app.glue.training.spectral_data.SpectralData
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.broad.Broad
trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
