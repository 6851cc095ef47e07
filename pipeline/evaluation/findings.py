"""What evaluation found about each capture, kept so that browsing has nothing to compute."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipeline.evaluation.evaluate import Evaluation
from pipeline.files import write_document


def findings(evaluation: Evaluation) -> dict[str, Any]:
    issues = {issue.path: issue for issue in evaluation.label_issues}
    by_path: dict[str, dict[str, Any]] = {}
    for path, slices in evaluation.slices.items():
        found: dict[str, Any] = {"slices": slices, "poor": evaluation.poor.get(path)}
        if path in issues:
            found |= {"issue_score": issues[path].score, "issue": issues[path].reason}
        if judgement := evaluation.judgements.get(path):
            found["score"] = round(judgement.score, 4)
            found["failures"] = [[f.kind, f.detail, f.region and f.region.box] for f in judgement.failures]
            found["objects"] = [{**vars(item), "region": item.region.to_json()} for item in judgement.objects]
        by_path[path] = found
    return {"captures": by_path, "weak_slices": [asdict(weak) for weak in evaluation.weak_slices]}


def save_findings(evaluation: Evaluation, file: Path) -> None:
    write_document(file, findings(evaluation))
