"""The whole job on drawn films and simulated models. Only the inputs are made up."""
