# The part of the journal paper's Table 1 that fits a laptop: nine networks, shorter training and fewer draws.
out: runs/study/journal_cut
dt_s: 0.02
duration_s: 25
missing: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
patterns: [random]
draws: 50
networks:
  - architecture: lstm
    window: [5, 10, 30]
    horizon: 1
    dropout: 0.7
  - architecture: [autoencoder, tf_autoencoder]
    window: [5, 10, 30]
    horizon: 3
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
  max_steps: 800
