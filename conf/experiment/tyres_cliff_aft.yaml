# @package _global_
# The cliff as a censored time to its first crossing, at four scales, against the four-class model.
defaults:
  - tyres
  - _self_

name: tyres_cliff_aft
only: [cliff, "aft_*"]
refit: false

tasks:
  crossing: {target: [laps_to_cliff, cliff_observed], kind: survival, metric: censored_nll}

members:
  aft_035: &aft
    task: crossing
    matrix: laps
    stopping: none
    blend: false
    model: &model
      plugin: xgboost
      sigma: 0.35
      rounds: ${members.cliff.model.rounds}
      learning_rate: ${members.cliff.model.learning_rate}
      max_depth: ${members.cliff.model.max_depth}
      min_child_weight: 100
      subsample: 1
      colsample_bytree: 0.3
      max_bin: 64
      max_native_levels: null
      max_cat_to_onehot: 1000
  aft_070: {<<: *aft, model: {<<: *model, sigma: 0.7}}
  aft_090: {<<: *aft, model: {<<: *model, sigma: 0.9}}
  aft_200: {<<: *aft, model: {<<: *model, sigma: 2.0}}
