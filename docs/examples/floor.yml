# A least value, with no baseline. Every row must reach it, and each platform is judged apart.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'smoke \((?P<platform>\w+)\)'
    artifact: 'smoke-{platform}'
    actual: inductor_inference_smoketest.csv
    metrics:
      speedup:
        better: higher
        floor: 4.9
        overrides:
          - {platform: cu124, floor: 4.7}
