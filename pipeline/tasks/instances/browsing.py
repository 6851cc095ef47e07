"""Objects in FiftyOne."""

from pipeline.browse.views import View
from pipeline.core.study import Study
from pipeline.evaluation.harmless import failure_kind
from pipeline.evaluation.matching import KINDS
from pipeline.tasks.semantic import browsing as masks

OVERLAYS, FINDING, FIELDS, overlays = masks.OVERLAYS, masks.FINDING, masks.FIELDS, masks.overlays


def views(study: Study) -> list[View]:
    touching = View("touching nuts" if study.paper == "areca" else "touching objects", {"touching": {"$gt": 0}})
    return [
        touching,
        *(View(kind, {"failure_kinds": kind}) for kind in (*map(failure_kind, study.line.harmless), *KINDS)),
    ]
