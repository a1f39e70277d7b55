# @package _global_
tune:
  members: null # by default every member that has a space
  trials: 50
  seed: 0
  save: null # by default conf/tuned/<experiment>.yaml, which +tuned=<experiment> loads
  space: {}
  spaces: {}
  families:
    xgboost:
      model.max_depth: {low: 3, high: 10}
      model.min_child_weight: {low: 0.5, high: 50.0, log: true}
      model.subsample: {low: 0.6, high: 1.0}
      model.colsample_bytree: {low: 0.15, high: 1.0}
      model.reg_alpha: {low: 0.001, high: 10.0, log: true}
      model.reg_lambda: {low: 0.001, high: 30.0, log: true}
    lightgbm:
      model.num_leaves: {low: 4, high: 255, log: true}
      model.min_child_samples: {low: 5, high: 300, log: true}
      model.subsample: {low: 0.6, high: 1.0}
      model.colsample_bytree: {low: 0.15, high: 1.0}
      model.reg_alpha: {low: 0.001, high: 10.0, log: true}
      model.reg_lambda: {low: 0.001, high: 30.0, log: true}
    catboost:
      model.depth: {low: 4, high: 9}
      model.l2_leaf_reg: {low: 0.5, high: 30.0, log: true}
      model.random_strength: {low: 0.1, high: 10.0, log: true}
    realmlp:
      model.learning_rate: {low: 0.005, high: 0.2, log: true}
      model.dropout: {low: 0.0, high: 0.3}
      model.frequency_scale: {low: 0.05, high: 3.0, log: true}
