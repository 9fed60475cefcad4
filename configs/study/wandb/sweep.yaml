# Hands out the 250 networks and 2 methods of journal.yaml, one a run, to any number of `wandb agent`s.
# Put your record's file in place of record.csv.
project: gapspec
method: grid
metric:
  name: psd_crps_db
  goal: minimize
parameters:
  shard:
    distribution: int_uniform
    min: 0
    max: 251
command:
  - gapspec
  - study
  - --config=journal
  - --records=record.csv
  - --shards=252
  - --wandb
  - ${args}
