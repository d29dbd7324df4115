# Copy this to .github/workflows/baseline-bot-edits.yml.
# A pull request that edits only baselines, flaky lists or the config may start no benchmark. This workflow
# runs nothing, but its end starts baseline-bot.yml, which may write a report even for a fork.
# (`pull_request_target` would do the same, but public repositories block it by default.)
name: baseline-bot edits

on:
  pull_request:
    paths: ['**.csv', '.github/baseline-*.yml']

permissions: {}

jobs:
  nothing:
    if: github.event_name != 'pull_request'  # Never, so that no runner starts.
    runs-on: ubuntu-latest
    steps:
      - run: 'true'
