# A status and several counters:
#
#   name,accuracy,graph_breaks,calls_captured,fallbacks_to_eager
#   Qwen/Qwen3-0.6B,pass,0,2480,0
#
# `optional` lets baselines without the last two columns use the same config.
# Where the actual's `measured` column is 0, the model measured nothing, so its zeros are no improvement.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'accuracy \((?P<suite>\w+)\)'
    artifact: 'results-{suite}'
    actual: '{suite}.csv'
    baseline: 'expected/{suite}.csv'
    measured: unique_graphs
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
      calls_captured: {better: higher, tolerance: 5%, ratchet: false, optional: true}
      fallbacks_to_eager: {better: lower, optional: true}
