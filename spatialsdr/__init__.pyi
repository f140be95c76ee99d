from . import datasets as datasets
from . import derive as derive
from . import plot as plot
from . import simulate as simulate
from ._messages import DataWarning as DataWarning
from .analysis.evaluation import evaluate as evaluate
from .fit import SceneFit as SceneFit
from .io.covariates import read_covariates as read_covariates
from .io.points import read_points as read_points
from .reduction import DR as DR
from .reduction import SAVE as SAVE
from .reduction import SIR as SIR
from .reduction import WPSVM as WPSVM
from .reduction import KernelWPSVM as KernelWPSVM
from .reduction import subspace_distance as subspace_distance
from .scene import SpatialScene as SpatialScene
from .spatial.covariates import Covariates as Covariates
from .spatial.folds import ChessboardSplit as ChessboardSplit
from .spatial.sample import Sample as Sample

__version__: str
