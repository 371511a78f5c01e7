"""Input specs: how a preprocessed recording becomes the input of a model."""
