"""Push and pull against the real server, with the SDK as the annotator."""

import json
import re
import shutil
import sqlite3
import stat
import sys
import time
import traceback
from collections import Counter
from contextlib import closing

import httpx
import psutil
import pytest

from pipeline.commands.status import describe
from pipeline.core.records import Label
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.label_studio.client import Client
from pipeline.label_studio.home import Home
from pipeline.label_studio.pull import pull
from pipeline.label_studio.push import push
from pipeline.support.errors import UserError
from pipeline.support.files import digest
from pipeline.support.services import claim_port
from tests.support import add, box, current, edit_params, repro, run, save, set_steps, start, tray, write, write_trays

SIZE = (128, 96)


def truth(task):
    return tray(int(re.search(r"(\d+)\.png", task["data"]["path"])[1]))[1]


def unlabelled(workspace, folder, count, name="s"):
    return add(
        workspace, name, write_trays(folder, range(400, 400 + count), labelled=False), like="areca", classes=["nut"]
    ).study


def labels(workspace, name="s"):
    return current(workspace, name).labels.by_path


def next_step(workspace):
    return next(line for line in describe(workspace) if "Next:" in line)


def test_a_study_starts_from_ten_labels_and_status_names_each_step(remote, workspace, tmp_path):
    study = unlabelled(workspace, tmp_path / "in", 40)
    set_steps(workspace, "s", 40)
    assert "label push s --limit 10" in next_step(workspace)
    push(workspace, study, limit=10)
    assert "label pull s" in next_step(workspace)
    for task in remote.tasks(workspace, "s"):
        assert not task["predictions"]
        remote.submit(task, truth(task))
    pull(workspace, study)
    assert "dvc repro" in next_step(workspace)
    assert "train@s" in repro(workspace)
    assert "label push s`" in next_step(workspace)
    push(workspace, study)
    push(workspace, study)

    tasks, sides = remote.tasks(workspace, "s"), current(workspace, "s").split.sides
    assert len({task["data"]["path"] for task in tasks}) == len(tasks) == 40
    assert all(len(task["predictions"]) == (sides[task["data"]["path"]] == "train") for task in tasks[10:])
    for day in range(0, 40, 10):
        mix = Counter(sides[task["data"]["path"]] for task in tasks[day : day + 10])
        assert mix["test"] == 1 and mix["val"] in (1, 2)


def test_a_second_push_refreshes_stale_pre_labels_and_skips_copies(remote, trained, tmp_path):
    save(write_trays(tmp_path / "in", range(400, 403), labelled=False) / "turned.jpg", tray(400)[0][::-1])
    save(tmp_path / "in/labelled before.jpg", tray(0)[0][:, ::-1])
    write(tmp_path / "in/captures.csv", "path,split\n400.png,train\n401.png,train\n402.png,train\n")
    study = add(trained, "nuts", tmp_path / "in").study
    push(trained, study)
    card = trained.root / "models/nuts/model.json"
    card.write_text(re.sub(r'"id": "\w+"', '"id": "newer"', card.read_text()))
    push(trained, study)
    versions = [[p["model_version"] for p in task["predictions"]] for task in remote.tasks(trained, "nuts")]
    assert versions == [["newer"]] * 3
    assert remote.sdk.projects.get(remote.project(trained, "nuts")).model_version == "newer"
    pull(trained, study)
    assert len(current(trained, "nuts").to_be_labelled()) == 3, "unopened predictions are not labels"


def test_edits_and_deletions_arrive_and_a_lost_task_or_project_loses_nothing(remote, workspace, tmp_path, said):
    study = unlabelled(workspace, tmp_path / "in", 6)
    push(workspace, study)
    edited, deleted, lost, empty, skipped, drafted = tasks = remote.tasks(workspace, "s")
    made = [remote.submit(task, truth(task)) for task in tasks[:3]]
    remote.submit(empty, Label(SIZE))
    remote.submit(skipped, truth(skipped), was_cancelled=True)
    remote.client.post(f"tasks/{drafted['id']}/drafts", json={"result": write_results(truth(drafted))})
    pull(workspace, study)
    assert labels(workspace) == {task["data"]["path"]: truth(task) for task in tasks[:3]} | {
        empty["data"]["path"]: Label(SIZE)
    }

    changed = Label(SIZE, (box("nut", 1, 2, 30, 40),))
    remote.sdk.annotations.update(made[0].id, result=write_results(changed))
    remote.sdk.annotations.delete(made[1].id)
    remote.sdk.tasks.delete(lost["id"])
    pull(workspace, study)
    expected = {edited["data"]["path"]: changed, lost["data"]["path"]: truth(lost), empty["data"]["path"]: Label(SIZE)}
    assert labels(workspace) == expected
    assert f"1 edited: {edited['data']['path']}" in said.text and f"1 withdrawn: {deleted['data']['path']}" in said.text

    remote.sdk.projects.delete(remote.project(workspace, "s"))
    with pytest.raises(UserError, match="no project"):
        pull(workspace, study)
    push(workspace, study)
    pull(workspace, study)
    assert labels(workspace) == expected and len(remote.tasks(workspace, "s")) == 2


def test_pulled_files_that_were_thrown_away_come_back_the_same(remote, workspace, tmp_path):
    study = unlabelled(workspace, tmp_path / "in", 2)
    push(workspace, study)
    for task in remote.tasks(workspace, "s"):
        remote.submit(task, truth(task))
    pull(workspace, study)
    folder = workspace.annotations(study) / "labels"
    before = {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}
    assert before.keys() == {f"{capture.id}.json" for capture in current(workspace, "s").catalog.captures}
    assert all(text.count('\n  {"name": "nut"') == 3 for text in before.values()), "one region a line"
    project = remote.get(f"projects/{remote.project(workspace, 's')}/")
    mark = digest(f"{project['id']} {project['created_at']}")[:8]
    assert all(f"project {mark}," in text for text in before.values()), "as in files that were pulled earlier"
    shutil.rmtree(folder)
    pull(workspace, study)
    assert {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()} == before


def test_overlap_goes_to_a_second_person_and_disagreement_is_reported(remote, workspace, tmp_path, said):
    study = unlabelled(workspace, tmp_path / "in", 8)
    push(workspace, study, overlap=0.25)
    project = remote.project(workspace, "s")
    for task in remote.tasks(workspace, "s"):
        remote.submit(task, truth(task))
    user = remote.client.post("users/", json={"email": "second@example.com", "username": "second"}).json()
    twice = [task for task in remote.tasks(workspace, "s") if not task["is_labeled"]]
    assert len(twice) == 2 and remote.sdk.projects.get(project).maximum_annotations == 2
    remote.submit(twice[0], truth(twice[0]), completed_by=user["id"])
    remote.submit(twice[1], Label(SIZE), completed_by=user["id"])
    pull(workspace, study)
    assert "on 2 captures labelled more than once, annotators agree with a mean Dice of 0.500" in said.text
    assert [issue.path for issue in current(workspace, "s").labels.issues] == [twice[1]["data"]["path"]]


def test_a_new_class_reaches_the_project_and_workspaces_stay_apart(remote, workspace, trained, tmp_path):
    push(workspace, unlabelled(workspace, tmp_path / "in", 2))
    push(trained, unlabelled(trained, tmp_path / "in", 2))
    assert remote.project(workspace, "s") != remote.project(trained, "s")
    edit_params(workspace, "[nut]", "[stone, nut]")
    push(workspace, workspace.study("s"))
    assert 'value="stone"' in remote.sdk.projects.get(remote.project(workspace, "s")).label_config


def kill_when(process, condition):
    while process.poll() is None and not condition():
        time.sleep(0.005)
    assert process.poll() is None, process.stdout.read()
    process.kill()
    process.wait()


def test_killing_a_push_or_a_pull_loses_and_doubles_nothing(server, tmp_path):
    workspace, count = server.workspace, 600
    study = unlabelled(workspace, tmp_path / "in", count, "big")
    push(workspace, study, limit=0)
    project = server.project(workspace, "big")
    kill_when(
        start(workspace, "label", "push", "big"),
        lambda: server.sdk.projects.get(project).task_number,
    )
    push(workspace, study)
    tasks = server.client.tasks(project, ("id", "data"))
    assert len({task["data"]["capture"] for task in tasks}) == len(tasks) == count

    server.sdk.projects.import_predictions(
        project, request=[{"task": t["id"], "result": write_results(truth(t)), "model_version": "x"} for t in tasks]
    )
    everything = {"selectedItems": {"all": True, "excluded": []}, "model_version": "x"}
    server.client.post("dm/actions", params={"id": "predictions_to_annotations", "project": project}, json=everything)
    folder = workspace.annotations(study) / "labels"
    kill_when(start(workspace, "label", "pull", "big"), lambda: any(folder.glob("*.json")))
    assert len(list(folder.glob("*.json"))) < count
    pull(workspace, study)
    assert labels(workspace, "big") == {task["data"]["path"]: truth(task) for task in tasks}
    assert all(file.read_text().count('"source"') == 1 for file in folder.glob("*.json"))
    params = workspace.params(keep_comments=True)
    del params["studies"]["big"]  # other tests run `dvc repro` here
    from ruamel.yaml import YAML

    YAML().dump(params, workspace.params_file)


def test_each_way_of_not_reaching_the_server_gets_one_sentence(server, trained):
    def refusal(*command, **environment):
        (sentence,) = run(trained.root, "packhouse", "label", *command, ok=False, **environment).splitlines()
        assert "wrong-secret" not in sentence
        return sentence

    assert "packhouse label serve" in refusal("push", "nuts")
    assert "refused the token" in refusal(
        "pull", "nuts", LABEL_STUDIO_URL=server.url, LABEL_STUDIO_API_KEY="wrong-secret"
    )
    stopped = f"http://127.0.0.1:{claim_port()}"
    assert "does not answer" in refusal("push", "nuts", LABEL_STUDIO_URL=stopped, LABEL_STUDIO_API_KEY="wrong-secret")
    assert f"Port {server.login.port} is not free" in refusal("serve", "--port", server.login.port)
    assert "already running" in run(server.workspace.root, "packhouse", "label", "serve", ok=False)


def test_a_personal_token_works_too_and_is_renewed_when_the_server_says_so(server):
    client = Client(server.url, server.client.post("token/").json()["token"])
    assert client.sdk.users.whoami().email == server.login.email
    stale = {"additional_headers": {"Authorization": "Bearer stale"}}
    assert client.sdk.users.whoami(request_options=stale).email == server.login.email


def test_loopback_skips_the_proxy_and_a_refusal_shows_no_cookie(server, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{claim_port()}")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(UserError, match=r"refused /api/projects/999999/ \(HTTP 404\)") as refusal:
        Client(server.url, server.login.token).sdk.projects.get(999999)
    assert "sessionid" not in "".join(traceback.format_exception(refusal.value))
    with pytest.raises(UserError, match="did not answer as Label Studio does"):
        Client(f"{server.url}/elsewhere", server.login.token).sdk.projects.get(1)


def test_status_does_not_wait_for_the_sdk(trained_once):
    blocked = "import sys; sys.modules['label_studio_sdk'] = None; from pipeline.cli.main import main; main()"
    assert "20 captures" in run(trained_once.root, sys.executable, "-c", blocked, "status")


def test_the_server_is_private_and_so_are_its_secrets(server):
    home, port = Home(server.workspace), server.login.port
    listening = [
        c.laddr.ip
        for child in psutil.Process().children(True)
        for c in child.net_connections()
        if c.status == "LISTEN" and c.laddr.port == port
    ]
    assert listening == ["127.0.0.1"]
    with httpx.Client(base_url=server.url, trust_env=False) as visitor:
        visitor.get("/user/signup/")
        form = {
            "email": "x@example.com",
            "password": "long enough 123",
            "csrfmiddlewaretoken": visitor.cookies["csrftoken"],
        }
        assert visitor.post("/user/signup/", data=form).status_code == 403
    if sys.platform != "win32":
        assert [stat.S_IMODE(path.stat().st_mode) for path in (home.folder, home.login_file)] == [0o700, 0o600]
    for secret in (server.login.password, server.login.token):
        assert secret not in server.output + (home.folder / "server.log").read_text()
        run(server.workspace.root, "git", "grep", "--untracked", "-F", "-e", secret, ok=False)


def test_photos_and_pre_labels_too_large_for_one_request_go_in_several(remote, trained, tmp_path, monkeypatch):
    study = add(trained, "nuts", write_trays(tmp_path / "in", range(400, 403), labelled=False)).study
    paths, send = [], httpx.Client.send
    monkeypatch.setattr("pipeline.label_studio.client.MOST_BYTES_A_REQUEST", 100)
    monkeypatch.setattr(httpx.Client, "send", lambda *own, **more: paths.append(own[1].url.path) or send(*own, **more))
    push(trained, study)
    assert sum(path.endswith("/import") for path in paths) == 3 + 3
    assert len({task["data"]["image"] for task in remote.tasks(trained, "nuts")}) == 3


def stamp(server, task, clock):
    """Sets what the server's clock said when the task last changed."""
    with closing(sqlite3.connect(Home(server.workspace).folder / "data/label_studio.sqlite3")) as database, database:
        database.execute("UPDATE task SET updated_at = ? WHERE id = ?", (clock, task["id"]))


def test_a_label_arrives_whatever_the_servers_clock_said(remote, workspace, tmp_path):
    study = unlabelled(workspace, tmp_path / "in", 2)
    push(workspace, study)
    tasks = remote.tasks(workspace, "s")
    for task, clock in zip(tasks, ("2030-01-01 20:00:00", "2020-01-01 12:00:00"), strict=True):
        remote.submit(task, truth(task))
        stamp(remote, task, clock)
        pull(workspace, study)
    assert labels(workspace) == {task["data"]["path"]: truth(task) for task in tasks}


@pytest.fixture
def between_pages(monkeypatch):
    """Tasks are listed two a page, and what is put in this list is done once the first page has been read."""
    waiting, send = [], httpx.Client.send

    def send_and_act(client, request, **options):
        response = send(client, request, **options)
        while waiting and request.url.path.rstrip("/") == "/api/tasks":
            waiting.pop(0)()
        return response

    monkeypatch.setattr("pipeline.label_studio.client.PAGE_SIZE", 2)
    monkeypatch.setattr(httpx.Client, "send", send_and_act)
    return waiting


def test_a_label_saved_during_a_long_listing_comes_with_the_next_pull(remote, workspace, tmp_path, between_pages):
    study = unlabelled(workspace, tmp_path / "in", 4)
    push(workspace, study)
    first, *_, last = remote.tasks(workspace, "s")
    stamp(remote, first, "2020-01-01 00:00:00")
    pull(workspace, study)
    between_pages += [lambda: remote.submit(first, truth(first)), lambda: stamp(remote, last, "2099-01-01 00:00:00")]
    pull(workspace, study)
    pull(workspace, study)
    assert labels(workspace) == {first["data"]["path"]: truth(first)}


def test_a_task_deleted_during_the_listing_hides_no_other(remote, workspace, tmp_path, between_pages):
    study = unlabelled(workspace, tmp_path / "in", 4)
    push(workspace, study)
    first, _, third, _ = remote.tasks(workspace, "s")
    remote.submit(third, truth(third))
    between_pages.append(lambda: remote.sdk.tasks.delete(first["id"]))
    pull(workspace, study)
    assert labels(workspace) == {third["data"]["path"]: truth(third)}


def test_only_train_is_labelled_with_the_models_answer_in_sight(remote, trained, tmp_path):
    write_trays(tmp_path / "in", range(400, 405), labelled=False)
    sheet = "path,split\n400.png,train\n401.png,val\n402.png,test\n403.png,{0}\n404.png,{0}\n"
    write(tmp_path / "in/captures.csv", sheet.format("train"))
    study = add(trained, "nuts", tmp_path / "in").study

    def shown():
        return {task["data"]["path"][-7:-4] for task in remote.tasks(trained, "nuts") if task["predictions"]}

    push(trained, study)
    assert shown() == {"400", "403", "404"}
    begun = next(task for task in remote.tasks(trained, "nuts") if "404" in task["data"]["path"])
    remote.client.post(f"tasks/{begun['id']}/drafts", json={"result": write_results(truth(begun))})
    write(trained.source(study) / "002-in/captures.csv", sheet.format("val"))
    push(trained, study)
    assert shown() == {"400"}


def test_labels_come_from_both_projects_where_two_clones_each_made_one(remote, workspace, tmp_path):
    study = add(
        workspace, "s", write_trays(tmp_path / "in", range(2), labelled=False), like="tea", classes=["nut"]
    ).study
    file, keys = workspace.annotations(study) / "project.json", []
    for number in range(2):
        file.unlink(missing_ok=True)
        push(workspace, study)
        remote.submit(remote.tasks(workspace, "s")[number], tray(0)[1])
        keys.append(json.loads(file.read_bytes())["key"])
    write(file, {"format": 1, "key": keys[0], "others": keys[1:]})
    pull(workspace, study)
    assert len(current(workspace, "s").labels.by_path) == 2
