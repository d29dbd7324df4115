# baseline-bot-sweep.yml with a GitHub App's token, so that CI starts on the sweep's pull request.
# Copy this to .github/workflows/baseline-bot-sweep.yml on the default branch, and edit the line marked EDIT.
# The nightly sweep has a file of its own: after 60 idle days in a public repository, GitHub disables
# a workflow that has a schedule, with all its other triggers.
name: baseline-bot sweep

on:
  schedule:
    - cron: '17 3 * * *'
  workflow_dispatch:

permissions: {}

jobs:
  sweep:
    concurrency:
      group: baseline-bot-sweep
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - id: app
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3  # v3.1.1
        with:
          client-id: ${{ vars.BASELINE_BOT_APP_ID }}  # The App's client ID, or its numeric ID
          private-key: ${{ secrets.BASELINE_BOT_PRIVATE_KEY }}
          permission-actions: write
          permission-checks: write
          permission-contents: write
          permission-issues: write
          permission-pull-requests: write
      - uses: OWNER/baseline-bot/deploy/action@REF  # EDIT: your copy of baseline-bot, and a tag or commit
        with:
          token: ${{ steps.app.outputs.token }}
          history-file: ${{ runner.temp }}/baseline-history.html
      # The health issue links to this page. On Enterprise Server, remove this step and `history-file`.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a  # v7.0.1
        with:
          path: ${{ runner.temp }}/baseline-history.html
          archive: false
          overwrite: true
          if-no-files-found: ignore
          retention-days: 7
