# Adds an entry to the PyTorch preset: a floor for nanogpt, in a tree whose smoke test writes that file.
version: 1
preset: pytorch
more_benchmarks:
  - job: 'test \(inductor_torchbench_smoketest_perf, 1, 1, (?P<runner>[^,)]+)'
    platform: cuda
    url: '{bucket}/{repo}/{run_id}/{attempt}/artifact/test-reports-test-inductor_torchbench_smoketest_perf-1-1-{runner}_{job_id}.zip'
    actual: inductor_inference_smoketest.csv
    metrics:
      speedup: {better: higher, floor: 4.9}
