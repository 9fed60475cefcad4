# Add after a model's config to log to TensorBoard too: `tensorboard --logdir runs/tensorboard`.
trainer:
  logger+:
    - class_path: pytorch_lightning.loggers.TensorBoardLogger
      init_args:
        save_dir: runs
        name: tensorboard
        default_hp_metric: false
