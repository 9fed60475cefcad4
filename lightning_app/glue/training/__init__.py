"""Training and evaluation with Lightning. The package's top exports each class.

The default method has `spectral_data` and `spectral_module`, and the papers' networks `windows` and `window_module`.
Their bases are in `data` and `module`, and the callbacks serve both.
"""
