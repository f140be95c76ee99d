"""Random fields, point processes, and scenes whose true answer is known."""

from .additive import additive_data
from .fields import gaussian_fields
from .models import Simulation, model
from .processes import log_gaussian_cox, poisson, thomas
from .siblings import family_data
from .stacks import realistic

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
