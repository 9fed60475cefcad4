records:
- whole.txt
out: study
missing:
- 0.3
draws: 6
networks:
- architecture: dense
  window: 4
  hidden: 4
  layers: 2
  dropout: 0.2
methods:
- zero_fill
simulator:
  class_path: lightning_app.numerics.simulators.Sabetta2021
  init_args:
    magnitude: 4.5
data:
  count: 3
  batch_size: 16
trainer:
  max_steps: 3
  accelerator: cpu
