"""The device halves of the mechanisms, by the names that definitions store."""

from deniable_shared.mechanisms.band import Band, Hybrid
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.mechanisms.exact import Exact
from deniable_shared.mechanisms.gaussian import Gaussian
from deniable_shared.mechanisms.laplace import Laplace, Mdm
from deniable_shared.mechanisms.levels import Levels
from deniable_shared.mechanisms.projective import Projective
from deniable_shared.mechanisms.rr import RandomizedResponse
from deniable_shared.mechanisms.sketch import Sketch
from deniable_shared.mechanisms.subset import Subset
from deniable_shared.mechanisms.vector import GaussianVector, LaplaceVector, SampledVector

_CLASSES: tuple[type[Mechanism], ...] = (
    *(RandomizedResponse, Subset, Projective, Sketch, Exact),
    *(Laplace, Mdm, Band, Hybrid, Gaussian, Levels),
    *(SampledVector, LaplaceVector, GaussianVector),
)
CHANNELS = {channel.name: channel for channel in _CLASSES}
