defaults:
  - _self_
  - executor: local
  - commands: [ablate, check, library, predict, report, tune]
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

command: run
name: custom
effort: null # quick, standard or max; by default standard, and quick for the demo
device: auto
only: null
time_budget: null
keep_models: false
refit: null # predict test from one fit on all rows; by default only under forward folds
quiet: false

competition:
  slug: null
  metric: null
  id: null
  target: null
  kind: null
  positive: null
  quantiles: null
  rows: null
  max_rows: null
  weight: null

data: # what is null is inferred; see docs/data.md
  plugin: files
  dir: null
  train: null
  test: null
  sample: null
  extra: null
  usual_extra: null
  extra_columns: null
  extra_classes: null
  classes: null
  types: null
  encoding: null
  decimal: null
  day_first: null

folds:
  scheme: stratified
  count: ${effort:3,5,5}
  seed: 42
  column: null
  period: null # day, week, month or year, for dates in the column
  repeats: 1
  run: null
  headline: all

demo: {}
tasks: {}
blocks: {}
matrices: {}
members: {}
portfolio: null
blenders:
  hill_climb: {plugin: hill_climb}
overlays: {}
gate:
  min_gain: 0.0003
  resamples: 800
  blocks: {}
supplements: {}

cache:
  dir: .harness
  attach: []
output:
  dir: null
  root: submissions

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    name: harness
