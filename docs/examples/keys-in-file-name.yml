# Key columns that appear in `actual` are read from the file's name, and the others from its rows.
# The baseline's header starts with `#`, so it is a comment, and `columns` stands in for it:
#
#   #name,backend,data_type,shape,wrapper,perf_speedup_target_c7i_metal_24xl
#   resnet50,inductor,float32,dynamic,default,1.67742767
version: 1
workflows: [benchmarks]
benchmarks:
  - job: cpu-smoke
    artifact: cpu-smoke
    actual: 'inductor_inference_*_{backend}_{data_type}_{shape}_cpu_smoketest.csv'
    baseline: expected_ci_speedup_inductor_torchbench_cpu.csv
    columns: [name, backend, data_type, shape, wrapper, speedup]
    key: [name, backend, data_type, shape]
    partial: true
    new_models: ignore
    measured: speedup
    metrics:
      speedup: {better: higher, tolerance: 1%, ratchet: false}
