# @package _global_
# Kaggle Playground S6E5: will the car pit on the next lap?
defaults:
  - pit_stops
  - driver_overlays
  - _self_

competition:
  slug: playground-series-s6e5
  id: id
  target: PitNextLap
  kind: binary
  metric: auc

data:
  usual_extra: f1_strategy_dataset_v4.csv

demo:
  plugin: simulated_pit_stops
  train_rows: 12000
  test_rows: 5000
  original_rows: 3000
  seed: 0

download: >-
  kaggle competitions download -c playground-series-s6e5 -p data/playground-series-s6e5 &&
  unzip 'data/playground-series-s6e5/*.zip' -d data/playground-series-s6e5
