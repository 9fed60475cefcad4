# The journal paper's comparison, at its size: 250 windows on its scenario. It does not list them, so these are ours.
# 50 + 100 + 100 networks; see docs/study.md for sharding.
out: runs/study/journal
dt_s: 0.02
duration_s: 25
missing: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
patterns: [random]
draws: 500
networks:
  - architecture: lstm
    window: &windows [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 18, 20, 22, 24, 25, 26, 28, 30, 35, 40, 45, 50]
    horizon: [1, 3]
    dropout: 0.7
  - architecture: [autoencoder, tf_autoencoder]
    window: *windows
    horizon: [2, 3, 4, 5]
    dropout: 0.7
methods: [default, zero_fill]
simulator:
  class_path: lightning_app.numerics.simulators.Sabetta2021
  init_args:
    dt_s: 0.02
    vs30_m_s: uniform(800, 1500)
    frequency_sigma: 0.2
data:
  count: 100
  batch_size: 128
trainer:
  max_epochs: 4
