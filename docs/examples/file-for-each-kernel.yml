# One result file for each kernel, here from Triton's `perf_report`:
#
#   N,Liger,Hugging Face
#   1024.000000,5.536352,5.615648
#
# `{file}` puts each file's name into the key, so one baseline covers them all, and a new file is NEW.
# That works for any files with the same columns. `format: triton` makes a row of each size and provider.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: bench
    artifact: results
    actual: '{file}.csv'
    format: triton
    baseline: expected/results.csv
    key: [file, provider, x]
    group: [file, provider]
    metrics:
      value: {better: lower, tolerance: auto}
