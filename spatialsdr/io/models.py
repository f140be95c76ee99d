"""Saved models."""


def read_model(path):
    raise NotImplementedError


def write_model(model, path, *, overwrite):
    raise NotImplementedError
