# @package _global_
# Corrections for each driver's bias, alone and crossed with the state of the race.
overlays:
  R01:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 240}
  R02:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 260}
      - {columns: [Driver, phase], weight: 0.65, alpha: 420}
  R03:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 260}
      - {columns: [Driver, Compound], weight: 0.55, alpha: 520}
  R04:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 260}
      - {columns: [Driver, Stint], weight: 0.5, alpha: 520}
  R05:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 300}
      - {columns: [Driver, phase], weight: 0.5, alpha: 520}
      - {columns: [Driver, Compound], weight: 0.4, alpha: 650}
      - {columns: [Driver, Stint], weight: 0.35, alpha: 650}
  R06:
    plugin: residual
    groups:
      - {columns: [Driver], alpha: 320}
      - {columns: [Driver, Race], weight: 0.2, alpha: 1200}

gate:
  blocks: {phase: true}
