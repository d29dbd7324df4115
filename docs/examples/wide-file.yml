# One column for each data type, which the job's name picks:
#
#   name,float32,bfloat16,float16,amp_bf16,amp_fp16
#   BERT_pytorch,pass,pass,pass,fail_accuracy,pass
#
# A new model gets only the columns whose jobs ran. A blank cell is never compared.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'e2e \((?P<driver>lts|rolling), (?P<suite>\w+), (?P<dtype>\w+), (?P<mode>inference|training)\)'
    platform: xpu
    artifact: 'e2e-{driver}-{suite}-{dtype}-{mode}'
    actual: 'inductor_{suite}_{dtype}_{mode}_xpu_accuracy.csv'
    baseline: '.github/ci_expected_accuracy/{driver}/inductor_{suite}_{mode}.csv'
    metrics:
      accuracy: {good: [pass, pass_due_to_skip], column: '{dtype}'}
