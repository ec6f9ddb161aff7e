from .data.catalog import items_in_genre as items_in_genre
from .data.ratings import Ratings as Ratings
from .data.splitting import split as split
from .errors import InputError as InputError
from .evaluation.experiment import Experiment as Experiment
from .evaluation.experiment import compare as compare
from .evaluation.outside import outside as outside
from .evaluation.tuning import Tuner as Tuner
from .evaluation.tuning import tune as tune
from .models.base import Model as Model
from .models.combined import Combined as Combined
from .models.inspection import evidence as evidence
from .models.inspection import heatmap as heatmap
from .models.knn import KNN as KNN
from .models.learned import Learned as Learned
from .models.parts import ListMaker as ListMaker
from .models.parts import Predictor as Predictor
from .models.queries import Estimates as Estimates
from .models.registry import model as model
from .parallel import progress as progress
from .project import open as open
from .project import save as save
from .reading import read_ratings as read_ratings
from .reading.datasets import load as load
from .reporting.findings import breakdown as breakdown
from .reporting.report import html_report as html_report

__version__: str
