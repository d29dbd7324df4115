# A platform without a file of its own reads the common one, here CUDA's.
#
# An update from that platform never changes the common file: it creates a copy with the changed cells.
# If an update changes the common file while a platform's results stay, that platform gets a copy with the old values.
version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'accuracy \((?P<platform>\w+), (?P<suite>\w+)\)'
    artifact: 'results-{platform}-{suite}'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    fallback: 'expected/cuda/{suite}.csv'
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
