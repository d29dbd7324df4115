# Jobs that measure only some rows.
#
# With `partial`, a row without a result is not missing. A job that leaves no file is still a gap.
# `new_models: ignore` skips models that the baseline lacks, as long as the baseline exists.
# Such an entry can share its baseline with one that covers every row.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: smoke
    artifact: smoke
    actual: 'inductor_training_smoketest_*.csv'
    ignore: ['*_compilation_metrics.csv']
    baseline: expected_ci_perf_inductor_torchbench.csv
    partial: true
    new_models: ignore
    measured: compression_ratio
    metrics:
      compression_ratio: {better: higher, tolerance: 5%, ratchet: false}
