# @package _global_
# The S6E5 stack. Members are fitted in this order, so a time budget gets the strongest first.
defaults:
  - /features/s6e5
  - _self_

name: heavy_stack

shared:
  rate: ${effort:0.15,0.04,0.015}
  rounds: ${effort:1000,4000,20000}
  patience: ${effort:30,100,300}
  booster_folds: ${effort:null,null,10}

members:
  xgb_lean:
    matrix: lean
    drop: [Driver]
    seeds: ${effort:[0],[0,1],[0,1]}
    folds: ${shared.booster_folds}
    model: &xgboost
      plugin: xgboost
      learning_rate: ${shared.rate}
      rounds: ${shared.rounds}
      patience: ${shared.patience}
      max_depth: ${effort:6,8,10}
      colsample_bytree: ${effort:0.3,0.2,0.145}
      subsample: 0.857
      min_child_weight: 2
      reg_alpha: ${effort:2,4,8}
      reg_lambda: 8
      max_bin: ${effort:256,1024,5000}

  cat_lean:
    matrix: lean
    drop: [Driver]
    folds: ${shared.booster_folds}
    model: &catboost
      plugin: catboost
      learning_rate: ${effort:0.25,0.07,0.018}
      rounds: ${shared.rounds}
      patience: ${shared.patience}
      depth: ${effort:6,7,8}
      l2_leaf_reg: 8.5
      rsm: 0.3
      max_native_levels: ${effort:10,10,null}

  # As published at max. On fewer rows that recipe memorises its embeddings, so below max it is held back.
  realmlp:
    matrix: lean_realmlp
    drop: ${effort:[Driver],[Driver],[]}
    model:
      plugin: realmlp
      recipe: s6e5
      networks: ${effort:1,4,20}
      steps: ${effort:400,2500,10000}
      epochs: ${effort:1,5,5}
      max_epochs: 12
      layers: ${effort:[256,128,64],[256,128,64],null}
      learning_rate: ${effort:0.12,0.12,null}
      weight_decay: ${effort:0.05,0.05,null}
      frequency_scale: ${effort:1,1,null}

  realmlp_lean:
    matrix: lean
    drop: [Driver]
    model:
      plugin: realmlp
      recipe: default
      networks: ${effort:1,2,8}
      steps: ${effort:500,8500,40000}
      max_epochs: 40
      weight_decay: 0.04

  lgb_lean:
    matrix: lean
    folds: ${shared.booster_folds}
    model: &lightgbm
      plugin: lightgbm
      learning_rate: ${shared.rate}
      rounds: ${shared.rounds}
      patience: ${shared.patience}
      num_leaves: ${effort:31,63,127}
      min_child_samples: ${effort:40,60,200}
      colsample_bytree: ${effort:0.3,0.2,0.145}
      subsample: 0.857
      reg_alpha: ${effort:2,4,8}
      reg_lambda: 8
      max_bin: ${effort:255,1023,5000}

  lgb_domain:
    matrix: domain
    extra_weight: 0.7
    folds: ${shared.booster_folds}
    model: {<<: *lightgbm, max_bin: 255}

  xgb_core:
    matrix: core
    folds: ${shared.booster_folds}
    model: {<<: *xgboost, colsample_bytree: 0.3, max_bin: 256}

  cat_core:
    matrix: core
    folds: ${shared.booster_folds}
    model: *catboost

  xgb_public_te:
    matrix: public_te
    folds: ${shared.booster_folds}
    model: {<<: *xgboost, max_bin: 256}

  b03:
    matrix: b03
    extra_weight: 0
    folds: ${shared.booster_folds}
    model:
      plugin: lightgbm
      learning_rate: ${effort:0.15,0.04,0.03}
      rounds: 3000
      patience: ${effort:30,80,80}
      num_leaves: 127
      min_child_samples: 80
      colsample_bytree: 0.8
      reg_alpha: 0.03
      reg_lambda: 0.35

blenders:
  hill_climb: {plugin: hill_climb, mode: probability}
  hill_climb_ranks: {plugin: hill_climb, mode: rank}
  stack: {plugin: stack}
