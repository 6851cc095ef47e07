"""The comparison as pictures: answers side by side, and training curves."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from pipeline.core.geometry import resize_ids
from pipeline.core.records import IGNORED, Label
from pipeline.core.study import Schema
from pipeline.data.captures.decode import encode, read_resized
from pipeline.inference.overlays import COLOURS, font
from pipeline.papers.entries import Entry
from pipeline.tasks.registry import task_of

SIDE, CAPTION, PHOTOS = 240, 22, 4
PALETTE = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS], np.uint8)


def strip(entries: Sequence[Entry]) -> bytes:
    """A JPEG with a row a test photo, from the one that the methods find hardest to the easiest."""
    dataset = entries[0].runs[0][0].dataset
    test = dataset.labelled("test")
    ranked = np.argsort([np.mean([entry.test[index].score for entry in entries]) for index in range(len(test))])
    rows = []
    for index in ranked[np.unique(np.linspace(0, len(test) - 1, PHOTOS).astype(int))]:
        capture, truth = test[index]
        answers = {entry.title: entry.runs[0][1].predictions[capture.id].label for entry in entries}
        photo = read_resized(dataset.file(capture), SIDE)
        tiles = [_tile(photo, title, label, dataset.study) for title, label in {"label": truth, **answers}.items()]
        rows.append(np.hstack(tiles))
    return encode(np.vstack(rows), ".jpg", quality=88)


def curves(entries: Sequence[Entry]) -> bytes:
    """A PNG of each network's first run, over the share of its training."""
    trained = [entry for entry in entries if entry.steps]
    names = sorted({name for entry in trained for check in entry.runs[0][1].history for name in check} - {"step"})
    figure = Figure(figsize=(4 * len(names) + 2, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for entry in trained:
            checks = [check for check in entry.runs[0][1].history if name in check]
            axes.plot([c["step"] / entry.steps for c in checks], [c[name] for c in checks], ".-", label=entry.title)
        axes.set(title=name.replace("_", " "), xlabel="share of training", yscale="log" if "loss" in name else "linear")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()


def _tile(photo: np.ndarray, title: str, label: Label, schema: Schema) -> np.ndarray:
    if layers := task_of(schema).label_rules.layers(label, schema):
        classes, *objects = (resize_ids(ids, (photo.shape[1], photo.shape[0])) for ids in layers.values())
        tints = PALETTE[(sum(objects) + classes - 1) % len(PALETTE)]
        photo = np.where(((classes > 0) & (classes != IGNORED))[..., None], photo // 3 + tints // 3 * 2, photo)
    tile = Image.new("RGB", (SIDE + 4, len(photo) + CAPTION), "white")
    tile.paste(Image.fromarray(photo), (2, CAPTION))
    ImageDraw.Draw(tile).text((4, 2), f"{title}: {label.choice}" if label.choice else title, "black", font(13))
    return np.asarray(tile)
