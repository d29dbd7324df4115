# No header, two key columns, and a margin in each row:
#
#   add_loop_eager,compile_time_instruction_count,2892000000,0.015
#
# The margin is a fraction of the expected value; `tolerance` applies where it is blank.
# A new row gets the file's commonest margin. `digits: 4` writes 4919471398 as 4919000000.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: pr_time
    artifact: pr-time
    actual: pr_time_benchmarks_results.csv
    actual_columns: [name, metric, value]
    baseline: expected_results.csv
    columns: [name, metric, value, margin]
    key: [name, metric]
    metrics:
      value: {better: lower, tolerance: 10%, tolerance_column: margin, digits: 4}
