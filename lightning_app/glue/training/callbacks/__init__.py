"""The callbacks that every model gets. They reach the network through `Imputer.fill` alone."""
