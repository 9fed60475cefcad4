# Add after a model's config to log to Weights & Biases too. With WANDB_MODE=offline it needs no account.
trainer:
  logger+:
    - class_path: pytorch_lightning.loggers.WandbLogger
      init_args:
        project: gapspec
        save_dir: runs
        log_model: true
