# @package _global_
# Does Driver help, and in which form? The ladder of Pilkwang Kim's notebook "S6E5 Driver's High", whose A00 is B00.
defaults:
  - /features/s6e5
  - _self_

name: driver_ladder
command: ablate

competition:
  max_rows: 180000
folds:
  count: 3
  seed: 42

blocks:
  driver_one_hot: {plugin: one_hot, columns: [Driver]}
  driver_race_te: {plugin: target_encoding, keys: [Driver, Race], smoothing: 80}
  driver_compound_te: {plugin: target_encoding, keys: [[Driver, Compound]], smoothing: 320}
  race_compound_te: {plugin: target_encoding, keys: [[Race, Compound]], smoothing: 320}
  race_stint_te: {plugin: target_encoding, keys: [[Race, Stint]], smoothing: 320}
  compound_stint_te: {plugin: target_encoding, keys: [[Compound, Stint]], smoothing: 320}

members:
  B00:
    blocks: {compound_race_one_hot: true, race_tyre_algebra: true, compound_structure: true, nonlinear_interactions: true}
    drop: [Driver, Compound, Race]
    extra_weight: 0
    model:
      plugin: lightgbm
      learning_rate: ${effort:0.15,0.03,0.03}
      rounds: 3000
      patience: ${effort:30,80,80}
      num_leaves: 127
      min_child_samples: 80
      colsample_bytree: 0.8
      reg_alpha: 0.03
      reg_lambda: 0.35

ablation:
  metrics: [log_loss]
  inventory:
    Driver: {code: 'D\d+', three capitals: '[A-Z]{3}'}
  rungs:
    A01: {parent: B00, blocks: {driver_one_hot: true}}
    B01: {parent: B00, blocks: {driver_structure: true}}
    B02: {parent: B01, blocks: {driver_original_vocab: true}}
    B03: {parent: B02, blocks: {frequency_encoding: true}}
    B04: {parent: B03, blocks: {driver_race_te: true}}
    B05: {parent: B04, blocks: {driver_compound_te: true}}
    B06: {parent: B04, blocks: {race_compound_te: true}}
    B07: {parent: B04, blocks: {race_stint_te: true}}
    B08: {parent: B04, blocks: {compound_stint_te: true}}
    S00: {parent: A01, blocks: {public_domain_features: true}}
    S01:
      parent: S00
      blocks: {driver_structure: true, driver_original_vocab: true, frequency_encoding: true, context_normalization: true}
    S02: {parent: S01, blocks: {driver_race_te: true}}
    S05: {parent: best, matrix: core}
    S06: {parent: best, matrix: domain}
    # The weight of the original rows. W000 is the best rung again, and costs no fit.
    W000: {parent: best, extra_weight: 0}
    W010: {parent: W000, extra_weight: 0.1}
    W025: {parent: W000, extra_weight: 0.25}
    W050: {parent: W000, extra_weight: 0.5}
    W100: {parent: W000, extra_weight: 1}
