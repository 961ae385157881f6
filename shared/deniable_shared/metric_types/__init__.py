"""The metric types, one to a file. docs/development.md has the checklist for adding one."""

from deniable_shared.metric_types.base import Choice as Choice
from deniable_shared.metric_types.base import MetricType as MetricType
from deniable_shared.metric_types.base import Scaled as Scaled
from deniable_shared.metric_types.boolean import Boolean as Boolean
from deniable_shared.metric_types.category import Category as Category
from deniable_shared.metric_types.crosstab import Crosstab as Crosstab
from deniable_shared.metric_types.distribution import Distribution as Distribution
from deniable_shared.metric_types.funnel import Funnel as Funnel
from deniable_shared.metric_types.number import Number as Number
from deniable_shared.metric_types.presence import Presence as Presence
from deniable_shared.metric_types.set import Set as Set
from deniable_shared.metric_types.string import String as String
from deniable_shared.metric_types.vector import Vector as Vector

_CLASSES: tuple[type[MetricType], ...] = (
    *(Boolean, Category, Number, Distribution, Vector, Set, String),
    *(Presence, Funnel, Crosstab),
)
TYPES = {kind.name: kind for kind in _CLASSES}
