# @package _global_
# Runs on simulated data, or with data.dir=DIR on any binary competition.
name: example

competition: {metric: log_loss}
demo: {plugin: simulated_pit_stops, train_rows: 2000, test_rows: 500, original_rows: 500}
download: set data.dir=DIR

blocks:
  rows: {plugin: row_statistics}

members:
  coarse: {blocks: {rows: true}, model: {plugin: centroids, clusters: 10}}
  fine: {blocks: {rows: true}, model: {plugin: centroids, clusters: 40}}
  line: {blocks: {rows: true}, model: {plugin: linear}}

blenders:
  median: {plugin: median}

overlays:
  temperature: {plugin: temperature}
