# One block a study; `packhouse add` writes a new one. Run `dvc repro` after a change.
#
#   task      instances (outlined objects), boxes, semantic (pixels) or classification (whole photos)
#   parts     {cavity: shell} says that a cavity lies in a shell
#   split     test: the share held out. val: the share of the rest that does all choosing.
#             stratify: columns of captures.csv. group_by: a pattern that finds the fruit in a file's name.
#   augment   copies: none, x3 (mirror, left, right), x4 (quarter turns) or x8 (those and their mirrors).
#             size: the long side to work at, or auto to suit the objects
#   train     model: default, a paper's, or a timm encoder. steps: auto, or more for a higher score
#   line      reject: the classes that must not pass. miss_rate: the share of them that may.
#             harmless: classes such as a stem. max_share: how much of a fruit a part to reject may cover.
#             bands: sizes by name, each from its least breadth in millimetres.
#             mm_per_px: the camera's scale. dose: millilitres from the part's area. None of these retrains.
studies:
  areca:
    source: data/samples/areca
    paper: areca
    task: instances
    classes: [shell, cavity]
    parts: {cavity: shell}
    split: {test: 0.1, val: 0.15, stratify: [], seed: 0}
    augment: {copies: x4, size: auto}
    train: {model: default, steps: 300, seed: 0}
    line:
      mm_per_px: 0.35
      dose: {ml_per_mm2: 0.003, base_ml: 0.1, min_ml: 0.2, max_ml: 1.5}
  jujube:
    source: data/samples/jujube
    paper: jujube
    task: classification
    classes: [normal, stem, defect]
    split: {test: 0.2, val: 0.15, stratify: [], seed: 0}
    augment: {copies: x8, size: 160}
    train: {model: default, steps: 50, seed: 0}
    line: {reject: [defect], miss_rate: 0.05}
  apple:
    source: data/samples/apple
    paper: apple
    task: semantic
    classes: [apple]
    split: {test: 0.3333, val: 0.15, stratify: [light, colour], seed: 0}
    augment: {copies: none, size: auto}
    train: {model: default, steps: 100, seed: 0}
  tea:
    source: data/samples/tea
    paper: tea
    task: semantic
    classes: [bud]
    split: {test: 0.3, val: 0.15, stratify: [time], seed: 0}
    augment: {copies: x3, size: auto}
    train: {model: default, steps: 200, seed: 0}
  plum:
    source: data/samples/plum
    task: instances
    classes: [plum, unripe, rot, stem]
    parts: {rot: plum, stem: plum}
    split: {test: 0.25, val: 0.25, stratify: [], seed: 0}
    augment: {copies: none, size: auto}
    train: {model: default, steps: 120, seed: 0}
    line:
      reject: [unripe, rot]
      harmless: [stem]
      mm_per_px: 0.9
      bands: {small: 0, medium: 40, large: 46}
  plum-boxes:
    source: data/samples/plum-boxes
    task: boxes
    classes: [plum, unripe, rot, stem]
    parts: {rot: plum, stem: plum}
    split: {test: 0.25, val: 0.2, stratify: [], seed: 0}
    augment: {copies: none, size: 320}
    train: {model: default, steps: 120, seed: 0}
    line: {reject: [unripe, rot], harmless: [stem]}

# Rendered stand-ins, for trying things out. Their scores say nothing about real produce.
samples:
  areca: {captures: 60, seed: 0}
  jujube: {captures: 180, seed: 0}
  apple: {captures: 48, seed: 0}
  tea: {captures: 48, seed: 0}
  plum: {captures: 40, seed: 0}
  plum-boxes: {captures: 40, seed: 1}
