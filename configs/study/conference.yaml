# The conference paper's comparison: LSTM and dense networks trained on finite-fault simulations, on ten gaps.
out: runs/study/conference
dt_s: 0.02
duration_s: 25
missing: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
patterns: [gaps]
gaps: 10
draws: 500
evolutionary: true
networks:
  - {architecture: lstm, window: 10, horizon: 1, dropout: 0.7}
  - {architecture: dense, window: 10, horizon: 1, dropout: 0.6}
methods: [default, zero_fill]
simulator:
  class_path: lightning_app.numerics.simulators.FiniteFault
  init_args:
    dt_s: 0.02
    magnitude: 6.5
    repi_km: 18.6
    mechanism: normal
    # The scatter of the authors' own simulations.
    depth_km: normal(9.2, 10, 2, 30)
    log_stress_shift: normal(0, 0.1)
    near_spreading: normal(-1.35, 0.1)
    far_spreading: normal(-0.57, 0.5)
    log_site_shift: uniform(-0.15, 0.15)
    log_aspect_shift: normal(0, 0.15)
    pad_s: 2
data:
  count: 100
  batch_size: 128
trainer:
  max_steps: 800
