"""The trace routes. One with a fixed name comes before one that would take that name for a trace's id."""

from traces.api import assessments, changes, metrics, prices, version2, version3

VERSION_2 = [*changes.routes.urls(), *version2.routes.urls(), *prices.routes.urls()]
VERSION_3 = [*version3.lenient.urls(), *changes.routes.urls(), *version3.routes.urls(), *assessments.routes.urls()]
VERSION_3 += metrics.routes.urls()
