# pytorch/pytorch: the benchmark gates of .ci/pytorch/test.sh.
version: 1
vars:
  bucket: https://gha-artifacts.s3.amazonaws.com
  expected: benchmarks/dynamo/ci_expected_accuracy
workflows: [inductor, inductor-periodic, inductor-nightly, operator_benchmark]
shared_workflows: [trunk]  # For pr_time_benchmarks.
checkout: head
pull_request_tag: '^ciflow/[^/]+/(?P<number>\d+)$'
repeat:
  at_commit: {tag: 'trunk/{sha}'}  # PyTorch tags each commit as it lands.
run:
  inductor: {label: ciflow/inductor}
  inductor-periodic: {label: ciflow/inductor-periodic}
  inductor-nightly: {dispatch: inductor-nightly.yml}
  operator_benchmark: {label: ciflow/op-benchmark}
  trunk: {label: ciflow/trunk}
flaky:
  scripts:
    - path: benchmarks/dynamo/check_accuracy.py
      variable: flaky_models
      metrics: [accuracy]
    - path: benchmarks/dynamo/check_graph_breaks.py
      variable: flaky_models
      metrics: [graph_breaks, calls_captured, fallbacks_to_eager]
    - path: benchmarks/operator_benchmark/check_perf_csv.py
      variable: SKIP_TEST_LISTS
      metrics: [Execution Time]

benchmarks:
  # A job is "PREFIX / test (CONFIG, SHARD, SHARDS, RUNNER[, FLAGS])". CONFIG ends with the suite,
  # which keeps out the performance jobs that write files of the same names. `unless` names those
  # too, and the parity test, so that they are not taken for renamed benchmarks.
  - &cuda
    job: '(?P<step>test[\w-]*) \((?P<config>(?P<backend>\w+?)(?:_avx2|_avx512)?_(?P<suite>huggingface|timm|torchbench)), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    unless: 'rocm|xpu|\(\w*(cpu|perf|parity)'
    platform: cuda
    url: &url '{bucket}/{repo}/{run_id}/{attempt}/artifact/test-reports-{step}-{config}-{shard}-{shards}-{runner}_{job_id}.zip'
    artifact: &artifact 'test-reports-*_{job_id}.zip'
    actual: ['inference_{suite}.csv', 'inference_{suite}_models.csv']
    baseline: '{expected}/{backend}_{suite}_inference.csv'
    measured: unique_graphs
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
      # Only some baselines have these later counters.
      calls_captured: {better: higher, tolerance: 5%, ratchet: false, optional: true}
      fallbacks_to_eager: {better: lower, optional: true}
    # The runner names the file by stripping letters, so timm's loses its last "s".
    details: &breaks
      file: ['inference_{suite}_graph_breaks.csv', 'inference_{suite}_model_graph_breaks.csv']
      key: model
      place: user_stack
    log_heading: '^\w+ +eval '
    reproduce:
      - &script
        suite:
          timm: python benchmarks/dynamo/timm_models.py --only {name} --ci --accuracy --explain
          '*': python benchmarks/dynamo/{suite}.py --only {name} --ci --accuracy --explain
      - &backend
        config:
          '*dynamo_eager*': --backend eager
          '*aot_eager*': --backend aot_eager
          '*aot_inductor*': --export-aot-inductor
          '*max_autotune_inductor*': --inductor --inductor-compile-mode max-autotune
          '*inductor*': --inductor
      - &shapes {config: {'*dynamic*': --dynamic-shapes --dynamic-batch-only}}
      - --device cuda --inference --bfloat16
  - &cuda_training
    <<: *cuda
    unless: 'rocm|xpu|\(\w*(cpu|perf|parity|aot_inductor|max_autotune_inductor)'
    actual: ['training_{suite}.csv', 'training_{suite}_models.csv']
    baseline: '{expected}/{backend}_{suite}_training.csv'
    details:
      <<: *breaks
      file: ['training_{suite}_graph_breaks.csv', 'training_{suite}_model_graph_breaks.csv']
    log_heading: '^\w+ +train '
    reproduce: [*script, *backend, *shapes, --device cuda --training --amp]

  # ROCm runners upload to GitHub only.
  - <<: *cuda
    only: rocm
    unless: '\(\w*(cpu|perf|parity)'
    platform: rocm
    url: null
    baseline: '{expected}/rocm/{backend}_{suite}_inference.csv'
  - <<: *cuda_training
    only: rocm
    unless: '\(\w*(cpu|perf|parity|aot_inductor|max_autotune_inductor)'
    platform: rocm
    url: null
    baseline: '{expected}/rocm/{backend}_{suite}_training.csv'

  - <<: *cuda
    job: '(?P<step>test[\w-]*) \((?P<config>(?P<shapes>\w*?)cpu_(?P<backend>\w+?)(?:_avx2|_avx512)?_(?P<suite>huggingface|timm|torchbench)), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    unless: '\(\w*(perf|parity)'
    platform: cpu
    baseline: '{expected}/{shapes}cpu_{backend}_{suite}_inference.csv'
    reproduce:
      - *script
      - *backend
      - *shapes
      - --device cpu --inference
      - config: {'*amp*': --amp, '*': --float32}
      - config: {'*freezing*': --freezing}

  # Performance gates.
  - &smoke
    job: '(?P<step>test[\w-]*) \((?P<config>inductor_torchbench_smoketest_perf), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    platform: cuda
    url: *url
    artifact: *artifact
    actual: inductor_training_smoketest.csv
    metrics:
      speedup: {better: higher, floor: 1.4}
    reproduce:
      - &performance >-
        python benchmarks/dynamo/torchbench.py --only {name} --device cuda --performance --backend inductor
        --training --batch-size-file "$PWD/benchmarks/dynamo/torchbench_models_list.txt"
      - --float16
  - <<: *smoke
    actual: inductor_training_smoketest_*.csv
    ignore: ['*_graph_breaks.csv', '*_compilation_metrics.csv']
    baseline: benchmarks/dynamo/expected_ci_perf_inductor_torchbench.csv
    partial: true
    new_models: ignore
    measured: compression_ratio
    metrics:
      compression_ratio: {better: higher, tolerance: 5%, ratchet: false}
    reproduce: [*performance, --amp --disable-cudagraphs]
  # The warm-start check: a few models must keep their accuracy when compiled from the cache.
  - <<: *smoke
    actual: inductor_warm_start_smoketest_*.csv
    ignore: ['*_graph_breaks.csv', '*_compilation_metrics.csv']
    baseline: '{expected}/inductor_huggingface_training.csv'
    partial: true
    new_models: ignore
    metrics:
      accuracy: {good: [pass]}
    reproduce: >-
      python benchmarks/dynamo/huggingface.py --only {name} --accuracy --training --amp --inductor
      --device cuda --warm-start-latency
  - job: '(?P<step>test[\w-]*) \((?P<config>inductor_torchbench_cpu_smoketest_perf), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    platform: cpu
    url: *url
    artifact: *artifact
    actual: inductor_inference_*_{backend}_{data_type}_{shape}_cpu_smoketest.csv
    baseline: benchmarks/dynamo/expected_ci_speedup_inductor_torchbench_cpu.csv
    columns: [name, backend, data_type, shape, wrapper, speedup]
    key: [name, backend, data_type, shape]
    partial: true
    new_models: ignore
    measured: speedup
    metrics:
      speedup: {better: higher, tolerance: 1%, ratchet: false}

  - job: '(?P<step>test[\w-]*) \((?P<config>pr_time_benchmarks), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    platform: cuda
    url: *url
    artifact: *artifact
    actual: pr_time_benchmarks_results.csv
    actual_columns: [name, metric, value]
    baseline: benchmarks/dynamo/pr_time_benchmarks/expected_results.csv
    columns: [name, metric, value, margin]
    key: [name, metric]
    metrics:
      value: {better: lower, tolerance: 10%, tolerance_column: margin, digits: 4}

  # CI's checker fails above twice the time, and asks for an update from 1.5 times the speed.
  - &operators
    job: '(?P<step>test[\w-]*) \((?P<config>cpu_operator_benchmark_short), (?P<shard>\d+), (?P<shards>\d+), (?P<runner>[^,)]+)'
    only: x86
    platform: cpu
    url: *url
    artifact: *artifact
    actual: operator_benchmark_eager_float32_cpu.csv
    baseline: benchmarks/operator_benchmark/x86_64_expected_ci_operator_benchmark_eager_float32_cpu.csv
    key: Case Name
    metrics:
      Execution Time: {better: lower, tolerance: {worse: 100%, better: 33.333%}}
  - <<: *operators
    only: aarch64
    platform: aarch64
    baseline: benchmarks/operator_benchmark/aarch64_expected_ci_operator_benchmark_eager_float32_cpu.csv
