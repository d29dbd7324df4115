# Wider tolerances for some rows. The last match wins: on xpu, `hf_…` models get 20% and the others 10%.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'perf \((?P<platform>\w+)\)'
    artifact: 'perf-{platform}'
    actual: performance.csv
    baseline: 'expected/{platform}/performance.csv'
    metrics:
      speedup:
        better: higher
        tolerance: 5%
        overrides:
          - {platform: xpu, tolerance: 10%}
          - {platform: xpu, model: 'hf_*', tolerance: 20%}
