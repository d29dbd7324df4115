# A JSON list of records, with times and throughputs in one column:
#
#   [{"name": "decode", "unit": "ms", "value": 1.5}, {"name": "prefill", "unit": "tokens/s", "value": 900.5}]
version: 1
workflows: [benchmarks]
benchmarks:
  - job: bench
    artifact: results
    actual: results.json
    baseline: expected/results.csv
    key: [name, unit]
    metrics:
      value:
        better: lower
        tolerance: auto
        overrides:
          - {where: {unit: '*/s'}, better: higher}
