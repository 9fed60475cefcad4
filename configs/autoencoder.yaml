# The journal paper's Bayesian LSTM autoencoder, on its scenario at 50 Hz.
name: autoencoder
model:
  class_path: lightning_app.glue.training.window_module.WindowModule
  init_args:
    architecture: autoencoder
    window: 10
    horizon: 3
    dropout: 0.7
data:
  class_path: lightning_app.glue.training.windows.WindowData
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.Sabetta2021
      init_args:
        dt_s: 0.02
        vs30_m_s: uniform(800, 1500)  # class A
        frequency_sigma: 0.2  # wide, so that the network learns to read the frequency from its window
    count: 100
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 3
  gradient_clip_val: 1.0
