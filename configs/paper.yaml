# Add after any of the papers' four networks to have it as the journal paper describes it, on that paper's scenario.
model:
  init_args:
    window: 10
    dropout: 0.5
    gate_masks: true
    local_scale: false
    predicted_noise: false
    both_sides: false
data:
  init_args:
    simulator:
      class_path: lightning_app.numerics.simulators.Sabetta2021
      init_args:
        vs30_m_s: 250  # the paper's record is as smooth as those of soft soil
    count: 100
