# Written by `packhouse init`, which also refreshes it. Settings belong in params.yaml.
stages:
  # DVC follows no imports, so this notes a hash of each stage's code for that stage to depend on.
  # `train` and `package` follow the version of their recipe instead, which `check` puts among their params.
  # It also notes each study's captures and annotations, so that a change during a run is seen by the next.
  code:
    cmd: packhouse stage code
    always_changed: true
    outs:
      - build/.code: {cache: false}

  render:
    foreach: ${samples}
    do:
      cmd: packhouse stage render ${key}
      deps:
        - build/.code/render
      params:
        - samples.${key}
      outs:
        - data/samples/${key}

  # Validates a study, and deals its params out so that each later stage depends on its own alone.
  check:
    foreach: ${studies}
    do:
      cmd: packhouse stage check ${key}
      deps:
        - build/.code/check
      params:
        - studies.${key}
      outs:
        - build/${key}/params

  ingest:
    foreach: ${studies}
    do:
      cmd: packhouse stage ingest ${key}
      deps:
        - build/.code/ingest
        - build/.code/${key}.captures
        - build/${key}/params/ingest.json
        - ${item.source}
        - annotations/${key}/names
      outs:
        - build/${key}/captures.json

  labels:
    foreach: ${studies}
    do:
      cmd: packhouse stage labels ${key}
      deps:
        - build/.code/labels
        - build/.code/${key}.captures
        - build/.code/${key}.annotations
        - build/${key}/params/labels.json
        - build/${key}/captures.json
        - ${item.source}
        - annotations/${key}
      outs:
        - build/${key}/labels.json

  split:
    foreach: ${studies}
    do:
      cmd: packhouse stage split ${key}
      deps:
        - build/.code/split
        - build/.code/${key}.annotations
        - build/${key}/params/split.json
        - build/${key}/captures.json
        - annotations/${key}
      outs:
        - build/${key}/split.json
        - build/${key}/split.csv
        - build/${key}/set_aside.csv

  augment:
    foreach: ${studies}
    do:
      cmd: packhouse stage augment ${key}
      deps:
        - build/.code/augment
        - build/${key}/params/augment.json
        - build/${key}/captures.json
        - build/${key}/labels.json
        - build/${key}/split.json
      outs:
        - build/${key}/augmented

  train:
    foreach: ${studies}
    do:
      cmd: packhouse stage train ${key}
      deps:
        - build/${key}/params/train.json
        - build/${key}/augmented
      outs:
        - build/${key}/trained
      plots:
        - reports/${key}/training

  package:
    foreach: ${studies}
    do:
      cmd: packhouse stage package ${key}
      deps:
        - build/${key}/params/package.json
        - build/${key}/captures.json
        - build/${key}/split.json
        - build/${key}/augmented
        - build/${key}/trained
      outs:
        - models/${key}

  predict:
    foreach: ${studies}
    do:
      cmd: packhouse stage predict ${key}
      deps:
        - build/.code/predict
        - build/${key}/captures.json
        - models/${key}
      outs:
        - build/${key}/predictions.json

  evaluate:
    foreach: ${studies}
    do:
      cmd: packhouse stage evaluate ${key}
      deps:
        - build/.code/evaluate
        - build/.code/${key}.captures
        - build/.code/${key}.annotations
        - build/${key}/params/evaluate.json
        - build/${key}/captures.json
        - build/${key}/labels.json
        - build/${key}/split.json
        - build/${key}/trained
        - build/${key}/predictions.json
        - models/${key}
        - ${item.source}
        - annotations/${key}
      outs:
        - build/${key}/summary.json
        - build/${key}/findings.json
        - build/${key}/first_scored.json: {persist: true}
        - reports/${key}/scores.csv
        - reports/${key}/failures.csv
        - reports/${key}/label_issues.csv
        - reports/${key}/index.html
      metrics:
        - reports/${key}/metrics.json: {cache: false}
      plots:
        - reports/${key}/confusion.json: {template: confusion_normalized, x: predicted, y: actual}
        - reports/${key}/slices.json: {template: bar_horizontal_sorted, x: score, y: slice}
