"""Stands in for a person at Label Studio: through the official SDK, or in a browser."""

import httpx

from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.label_studio.client import Client
from pipeline.label_studio.home import Home
from pipeline.label_studio.project import find_projects


class Server:
    def __init__(self, workspace, output):
        self.workspace, self.output = workspace, output
        self.login = Home(workspace).login()
        self.url = f"http://127.0.0.1:{self.login.port}"
        self.client = Client(self.url, self.login.token)
        self.sdk = self.client.sdk

    def get(self, path, **params):
        """The server's own JSON."""
        request = {"params": params, "headers": self.sdk.get_auth_headers(), "trust_env": False, "timeout": 60}
        return httpx.get(f"{self.url}/api/{path}", **request).raise_for_status().json()

    def project(self, workspace, name):
        return find_projects(self.client, workspace, workspace.study(name))[0].id

    def tasks(self, workspace, name):
        found = self.get("tasks/", project=self.project(workspace, name), fields="all", page_size=1000)["tasks"]
        return sorted(found, key=lambda task: task["id"])

    def submit(self, task, label, **fields):
        return self.sdk.annotations.create(id=task["id"], result=write_results(label), **fields)

    def open_stream(self, page, workspace, name):
        page.goto(f"{self.url}/user/login")
        page.fill("#email", self.login.email)
        page.fill("#password", self.login.password)
        page.click("button[type=submit]")
        page.goto(f"{self.url}/projects/{self.project(workspace, name)}/data?labeling=1")
        page.get_by_text("How to label").wait_for()
        page.keyboard.press("Escape")


def shown_task(page, path):
    """Waits for the task to be on screen with its photo loaded, and gives the number of its regions."""
    ready = """path => {
        const store = window.Htx, image = store?.annotationStore.selected?.names.get("image");
        return store?.task?.dataObj.path === path && !store.isLoading && image?.imageIsLoaded && image.stageWidth > 1;
    }"""
    page.wait_for_function(ready, arg=path)
    page.wait_for_timeout(700)
    return page.evaluate("Htx.annotationStore.selected.regions.length")


def photo_frame(page):
    extent = page.evaluate("Htx.annotationStore.selected.names.get('image').canvasSize")
    return {**page.locator(".konvajs-content").first.bounding_box(), **extent}


def on_screen(page, x, y, size):
    frame = photo_frame(page)
    return frame["x"] + x / size[0] * frame["width"], frame["y"] + y / size[1] * frame["height"]


def press(page, button):
    with page.expect_response(
        lambda response: response.request.method == "POST" and "/annotations" in response.url
    ) as sent:
        page.get_by_role("button", name=button).first.click()
    assert sent.value.ok
