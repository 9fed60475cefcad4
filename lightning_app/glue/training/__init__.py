"""Training and evaluation with Lightning. The package's top exports each of these classes.

                     base             the default method   the papers' networks
    DataModules      ImputerData      SpectralData         WindowData
                     data.py          spectral_data.py     windows.py
    Modules          ImputerModule    SpectralModule       WindowModule
                     module.py        spectral_module.py   window_module.py
    Callbacks        Scoring, Comparison, Prediction and ExportWeights, in callbacks/

metrics.py has the scores as torchmetrics classes, and runs.py a run's folder and checkpoints.
"""
