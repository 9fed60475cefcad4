# Add after lstm or dense for the conference paper's setting: finite-fault simulations, scored on ten gaps.
data:
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.FiniteFault
      init_args:
        dt_s: 0.02
        pad_s: 2
scoring:
  pattern: gaps
