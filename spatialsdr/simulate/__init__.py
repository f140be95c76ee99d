"""Random fields, point processes, and scenes whose true answer is known."""

from .models import Simulation, model
from .processes import gaussian_fields, log_gaussian_cox, poisson, thomas
from .stacks import realistic
from .tables import additive_data, family_data

__all__ = [
    "Simulation",
    "additive_data",
    "family_data",
    "gaussian_fields",
    "log_gaussian_cox",
    "model",
    "poisson",
    "realistic",
    "thomas",
]
