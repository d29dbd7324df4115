# A benchmark tool's own file. `format` brings the key.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: bench
    artifact: results
    actual: results.json
    format: google-benchmark
    baseline: expected/results.csv
    metrics:
      real_time: {better: lower, tolerance: auto}
