# @package _global_
# Features for Playground S6E5. The method follows Pilkwang Kim's notebook "S6E5 Driver's High"; the lean matrices
# follow other competitors' public reports.

blocks:
  race_tyre_algebra:
    plugin: formulas
    let: &symbols
      T: TyreLife
      P: RaceProgress
      D: Cumulative_Degradation
      d: LapTime_Delta
      L: clip(LapNumber / RaceProgress, 1, 120)
    columns:
      race_length: L
      laps_left: clip(L - LapNumber, -10, 120)
      progress_left: clip(1 - P, -0.1, 1.1)
      tyre_per_lap: T / LapNumber
      tyre_per_progress: T / P
      tyre_per_race: T / L

  compound_structure:
    plugin: formulas
    let: *symbols
    columns:
      hardness: "lookup(Compound, {'SOFT': 1, 'MEDIUM': 2, 'HARD': 3, 'INTERMEDIATE': 4, 'WET': 5}, 2.5)"
      is_dry: Compound in ['SOFT', 'MEDIUM', 'HARD']
      is_wet_like: Compound in ['INTERMEDIATE', 'WET']
      is_soft: Compound == 'SOFT'
      is_hard: Compound == 'HARD'
      tyre_hardness: T * hardness
      tyre_per_race_hardness: T / L * hardness

  public_domain_features:
    plugin: formulas
    let:
      T: TyreLife
      P: clip(RaceProgress, 0, 1.05)
      D: Cumulative_Degradation
      d: LapTime_Delta
    columns:
      expected_life: "lookup(Compound, {'SOFT': 25, 'MEDIUM': 35, 'HARD': 45, 'INTERMEDIATE': 30, 'WET': 40}, 35)"
      wear: clip(T / expected_life, 0, 3)
      window: "lookup(Compound, {'SOFT': 0.64, 'MEDIUM': 0.68, 'HARD': 0.72, 'INTERMEDIATE': 0.62, 'WET': 0.6}, 0.68)"
      in_window: wear >= window
      overshoot: clip(wear - window, 0, 2)
      degradation_rate: D / (T + 1)
      degradation_size: abs(D)
      degradation_negative: D < 0
      time_lost: max(d, 0)
      time_gained: max(-d, 0)
      tyre_time_lost: T * time_lost
      tyre_places_lost: T * max(-Position_Change, 0)
      stint_capped: clip(Stint, 1, 4)
      race_phase: cut(P, [0.25, 0.65], ['early', 'mid', 'late'])
      lap_squared: LapNumber ** 2
      tyre_squared: T ** 2
      urgency: wear * P * (1 + 0.2 * stint_capped)
      window_stint: in_window * stint_capped
      laps_past_window: T - expected_life * window
      share_left: clip(1 - P, 0, 1)
      late_wear: wear * (1 - share_left)

  nonlinear_interactions:
    plugin: formulas
    let: *symbols
    columns:
      tyre_progress: T * P
      tyre_stint: T * Stint
      progress_stint: P * Stint
      degradation_tyre: D * T
      delta_tyre: d * T
      places_moved: abs(Position_Change)
      gained_places: Position_Change > 0
      lost_places: Position_Change < 0
      delta_size: abs(d)

  driver_structure:
    plugin: formulas
    columns:
      driver_is_code: matches(Driver, 'D\d+')
      driver_is_name: matches(Driver, '[A-Z]{3}')
      driver_number: fill(number(extract(Driver, '^D(\d+)$')), -1)
      driver_has_no_number: driver_number < 0
      driver_number_bin: number(cut(driver_number, [-1, 99, 199, 399, 699, 9999]))

  driver_original_vocab: {plugin: in_extra, keys: [Driver]}

  frequency_encoding:
    plugin: frequency
    keys: &six_keys [Driver, Race, [Driver, Compound], [Race, Compound], [Race, Stint], [Compound, Stint]]
    rare: {Driver: 50}

  context_normalization:
    plugin: z_scores
    groups:
      - {by: Race, columns: [TyreLife, LapNumber, LapTime_Delta, Cumulative_Degradation]}
      - {by: [Race, Compound], columns: [TyreLife, LapTime_Delta]}
      - {by: [Race, LapNumber], columns: [TyreLife, Position, LapTime_Delta]}
      - {by: Compound, columns: [TyreLife, Cumulative_Degradation]}

  oof_target_encoding: {plugin: target_encoding, keys: *six_keys, smoothing: 80, cross_smoothing: 320}

  sequence:
    plugin: sequence
    name: stint
    by: [Race, Driver, Year, Stint]
    order: LapNumber
    lags: {Position: [1, 3], LapTime (s): [1, 2], TyreLife: [1]}
    differences: {Position: [1, 3], LapTime (s): [1], TyreLife: [1]}
    previous_means: {LapTime (s): [3]}
    running_extremes: [Position]

  sequence_context:
    plugin: group_statistics
    extra_apart: true
    groups:
      - {by: [Race, Year], columns: [LapNumber], statistics: [max], shares: [max]}
      - {by: [Race, LapNumber], columns: [TyreLife], statistics: [mean, max], gaps: [mean]}
      - {by: Compound, columns: [TyreLife], statistics: [mean, std], gaps: [mean]}

  phase:
    plugin: formulas
    columns:
      phase: cut(RaceProgress, [0.25, 0.65], ['early', 'mid', 'late'])

  core_categories: {plugin: categories, columns: [Stint, LapNumber]}
  core_crosses:
    plugin: crosses
    keys: [[Driver, Compound], [Race, Compound], [Race, Stint], [Compound, Stint], [Race, LapNumber]]
  core_counts:
    plugin: counts
    keys: [Driver, Race, [Driver, Compound], [Race, Compound], [Race, Stint], [Compound, Stint], Compound]
    log: true

  lean_ratios:
    plugin: formulas
    columns:
      lap_per_progress: LapNumber / RaceProgress
      tyre_over_lap: TyreLife / LapNumber
      time_degradation: "`LapTime (s)` * Cumulative_Degradation"
      time_degradation_size: "`LapTime (s)` * abs(Cumulative_Degradation)"
      time_per_degradation: "`LapTime (s)` / abs(Cumulative_Degradation)"
  lean_counts: {plugin: counts, keys: [Driver, Compound, Race, Year, PitStop]}
  lean_crosses: {plugin: crosses, keys: &lean_pairs [[Race, Compound], [Race, Year]]}
  lean_target_encoding: {plugin: target_encoding, keys: *lean_pairs, smoothing: 20}
  lean_floors:
    plugin: categories
    step: 1
    columns: [Year, PitStop, LapNumber, Stint, TyreLife, Position, LapTime (s), LapTime_Delta, Cumulative_Degradation,
              RaceProgress, Position_Change]
  progress_bins: {plugin: bins, columns: [RaceProgress], count: 200}
  lap_time_bins: {plugin: bins, columns: [LapTime (s)], count: 7}

  compound_race_one_hot: {plugin: one_hot, columns: [Compound, Race]}

# The original data's Normalized_TyreLife is in no matrix: a column that test lacks is never a feature.
matrices:
  core:
    blocks: &core {core_categories: true, core_crosses: true, core_counts: true}
  domain:
    blocks:
      <<: *core
      race_tyre_algebra: true
      compound_structure: true
      public_domain_features: true
      nonlinear_interactions: true
      driver_structure: true
      sequence: true
      sequence_context: true
  public_te:
    blocks: {public_domain_features: true, oof_target_encoding: true}
  lean:
    blocks: &lean {lean_ratios: true, lean_counts: true, lean_crosses: true, lean_target_encoding: true}
  lean_realmlp:
    blocks: {<<: *lean, lean_floors: true, progress_bins: true, lap_time_bins: true}
  b03:
    blocks:
      compound_race_one_hot: true
      race_tyre_algebra: true
      compound_structure: true
      nonlinear_interactions: true
      driver_structure: true
      driver_original_vocab: true
      frequency_encoding: true
    drop: [Driver, Compound, Race]
