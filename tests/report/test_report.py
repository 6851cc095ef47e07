from tests.stages.test_dvc import metrics
from tests.support import add, run_stages, write, write_trays


def test_the_report_stands_alone_names_its_model_and_keeps_names_as_text(trained, page, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    folder = write_trays(tmp_path / "more", range(60, 64))
    write(folder / "captures.csv", "path,split,note\n" + "".join(f"{n}.png,test,{hostile}\n" for n in range(60, 64)))
    write(
        folder / "export.json",
        [{"data": {"image": f"{n}.png"}, "annotations": [{"result": []}]} for n in range(60, 64)],
    )
    add(trained, "nuts", folder)
    run_stages(trained, "nuts", "ingest", "labels", "split", "predict", "evaluate")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content((trained.root / "reports/nuts/index.html").read_text(encoding="utf-8"))
    text, scores = page.inner_text("body"), metrics(trained, "nuts")
    for expected in (
        scores["model"],
        scores["data"],
        f"{scores['test']['object_f1']:.3f}",
        hostile,
        "spurious (",
        "taken as independent",
    ):
        assert expected in text
    assert page.evaluate("document.images.length > 3 && [...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("svg polyline").count() == 3 and not [url for url in requests if not url.startswith("data:")]
