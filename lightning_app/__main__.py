"""`python -m lightning_app`, which is how torchrun starts the command."""

import sys

from lightning_app.glue.commands import main

if __name__ == "__main__":
    sys.exit(main())
