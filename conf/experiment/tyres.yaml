# @package _global_
# Five XGBoost models of tyre wear on one table of laps. docs/tyres.md describes them.
name: tyres
keep_models: true
download: save FastF1's laps into data/f1_laps as docs/tyres.md shows

competition:
  slug: f1_laps
data:
  plugin: laps
demo:
  plugin: simulated_laps

folds:
  scheme: forward
  column: Year
  count: 5
  headline: last

tasks:
  jump: {target: next_lap_degradation_jump_s, kind: quantile, quantiles: [0.1, 0.5, 0.9], metric: pinball}
  # The likeliest class as it is: class weights already do what tuned offsets would.
  cliff: {target: laps_until_cliff_class, kind: multiclass, metric: {plugin: f1, tuned: false}}
  life: {target: [remaining_stint_life_laps, stint_end_observed], kind: survival, metric: censored_nll}

blocks:
  priors: {plugin: tyre_priors}
  survival:
    plugin: survival_weights
    age: lap_in_stint
    duration: stint_length
    observed: stint_end_observed
    spell: stint_id
    cap: 4

matrices:
  laps:
    blocks: {priors: true}

members:
  p10: &quantile
    task: jump
    quantiles: [0.1]
    matrix: laps
    blocks: {survival: true}
    weight: survival_weight
    stopping: none
    model: &xgboost
      plugin: xgboost
      rounds: ${effort:60,300,700}
      learning_rate: ${effort:0.2,0.05,0.025}
      max_depth: ${effort:5,8,8}
      min_child_weight: 100
      subsample: 1
      colsample_bytree: 0.4
      max_bin: 64
      # One level against the rest: splits on sets of circuits or teams overfit.
      max_native_levels: null
      max_cat_to_onehot: 1000
    baseline: &baseline
      columns: [Compound, Circuit, age_band]
      model: &cohort
        plugin: cohort
        cohorts: [[0, 1, 2], [0, 2]]
        min_rows: 30

  p50:
    <<: *quantile
    quantiles: [0.5]

  p90:
    <<: *quantile
    quantiles: [0.9]

  cliff:
    task: cliff
    matrix: laps
    balance_classes: true
    stopping: none
    model:
      <<: *xgboost
      rounds: ${effort:40,200,600}
      learning_rate: ${effort:0.25,0.07,0.025}
      colsample_bytree: 0.3
    baseline:
      <<: *baseline
      model: {<<: *cohort, classes: most_over_represented}

  life:
    task: life
    matrix: laps
    # Stops follow each race's safety cars, so columns that let a tree recognise a race cost more than they tell.
    drop: [air_temp, track_temp, prior_roughness, prior_cliff_share, prior_cliff_onset, prior_wear_slope]
    stopping: none
    model:
      <<: *xgboost
      sigma: 0.8
      rounds: ${effort:60,200,600}
      learning_rate: ${effort:0.2,0.08,0.03}
      max_depth: ${effort:5,7,7}
      min_child_weight: 20
      colsample_bytree: 0.25
      reg_lambda: ${effort:3000,10000,10000}
    baseline: *baseline

supplements:
  card: {plugin: tyre_card}

tune:
  space: &space
    model.rounds: {low: 200, high: 700}
    model.max_depth: {low: 3, high: 8}
    model.learning_rate: {low: 0.02, high: 0.2, log: true}
    model.subsample: {low: 0.6, high: 1.0}
    model.colsample_bytree: {low: 0.6, high: 1.0}
    model.min_child_weight: {low: 1, high: 20}
    model.reg_alpha: {low: 0.001, high: 5.0, log: true}
    model.reg_lambda: {low: 0.001, high: 5.0, log: true}
    model.gamma: {low: 0.001, high: 5.0, log: true}
  spaces:
    life:
      <<: *space
      model.sigma: {choices: [0.6, 0.7, 0.8, 0.9, 1.0]}
      model.reg_lambda: {low: 0.001, high: 30000.0, log: true}
