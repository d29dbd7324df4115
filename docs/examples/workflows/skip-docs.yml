# Starts on every pull request, so that a required check is always set, and skips the benchmarks for docs.
name: benchmarks
on: {pull_request: {}, merge_group: {}, push: {branches: [main]}}
jobs:
  changes:
    runs-on: ubuntu-latest
    outputs:
      code: ${{ steps.diff.outputs.code }}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 2}
      - id: diff
        run: git diff --quiet HEAD^ -- ':!docs' ':!*.md' || echo code=true >> "$GITHUB_OUTPUT"
  bench:
    needs: changes
    if: github.event_name != 'pull_request' || needs.changes.outputs.code == 'true'
    runs-on: gpu
    steps:
      - uses: actions/checkout@v5
      - run: ./benchmark.sh
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ github.run_attempt }}
          path: results.csv
