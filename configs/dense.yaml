# The conference paper's dense network, on the journal paper's scenario at 50 Hz.
name: dense
model:
  class_path: lightning_app.glue.training.window_module.WindowModule
  init_args:
    architecture: dense
    window: 10
    horizon: 1
    dropout: 0.6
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
  max_epochs: 4
  check_val_every_n_epoch: 2
  gradient_clip_val: 1.0
