# Table 1 of the journal paper at L = 10, with its three networks as written. docs/accuracy.md has the outcome.
out: runs/study/paper
dt_s: 0.02
duration_s: 25
missing: [0.3, 0.7]
patterns: [random]
draws: 40
networks:
  - &as_written {architecture: lstm, window: 10, horizon: 1, dropout: 0.5, gate_masks: true, local_scale: false, muon: true}
  - {<<: *as_written, architecture: [tf_autoencoder, autoencoder], horizon: 3}
methods: [zero_fill]
simulator:
  class_path: lightning_app.numerics.simulators.Sabetta2021
  init_args:
    dt_s: 0.02
    vs30_m_s: 250
data:
  count: 100
  batch_size: 128
trainer:
  max_steps: 4000
