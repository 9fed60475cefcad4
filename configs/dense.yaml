# The conference paper's dense network, as shipped: a wide prior at 50 Hz.
name: dense
model:
  class_path: lightning_app.glue.training.window_module.WindowModule
  init_args:
    architecture: dense
    window: 20
    horizon: 1
    dropout: 0.02
    predicted_noise: true
    both_sides: true
    muon: true
data:
  class_path: lightning_app.glue.training.windows.WindowData
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.Recorded
      init_args:
        dt_s: 0.02
    count: 800
    batch_size: 256
trainer:
  max_epochs: 4
  limit_train_batches: 2000
  limit_val_batches: 20
  check_val_every_n_epoch: 4
  gradient_clip_val: 1.0
scoring:
  records: 12
