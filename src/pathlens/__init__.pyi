from .cohort.batch import run_batch as run_batch
from .cohort.plan import Plan as Plan
from .doctor import check_setup as check_setup
from .domains.analysis import find_domains as find_domains
from .domains.analysis import recut_domains as recut_domains
from .domains.settings import Settings as Settings
from .errors import PathlensError as PathlensError
from .histology.embedding import embed_slide as embed_slide
from .histology.morphology import find_morphology as find_morphology
from .io import read_demo as read_demo
from .io import read_section as read_section
from .io import read_slide as read_slide
from .io import write_result as write_result
from .pathways import load_pathways as load_pathways
from .progress import Progress as Progress
from .subtype.predict import predict_subtype as predict_subtype

__version__: str
