# Copy this to .github/workflows/baseline-bot.yml on the default branch, and edit the lines marked EDIT.
# Never add a checkout: this job can write to the repository, and strangers' pull requests start it.
name: baseline-bot

on:
  workflow_run:
    workflows:
      - benchmarks  # EDIT: the workflows that .github/baseline-bot.yml names
      - baseline-bot edits
    types: [requested, in_progress, completed]
  issue_comment:
    types: [created]
  # For stacks: a pull request is judged again when its base changes, or the one below it is closed.
  pull_request:
    types: [edited, closed]
  merge_group:
    types: [checks_requested]
  workflow_dispatch:
    inputs:
      pr:
        description: The number of a pull request to report on.
        required: true
        type: string

permissions:
  actions: write
  checks: write
  contents: write
  issues: write
  pull-requests: write
  statuses: write

jobs:
  handle:
    # No runner starts for a comment without a command, or for a run of the default branch.
    # A slash counts only at the start of a word, so a path such as site-packages/botocore starts none.
    # `in_progress` matters only for a run that is started again, which sends no `requested`.
    # A `pull_request` job gets no secrets for a fork, or for what Dependabot does.
    if: >-
      (github.event_name != 'issue_comment' || (
        github.event.comment.user.type != 'Bot' && (
          contains(github.event.comment.body, '@bot') ||
          startsWith(github.event.comment.body, '/bot') ||
          contains(github.event.comment.body, ' /bot') ||
          contains(toJSON(github.event.comment.body), '\n/bot') ||
          contains(toJSON(github.event.comment.body), '\t/bot') ||
          startsWith(github.event.comment.body, '/update-expected') ||
          contains(github.event.comment.body, ' /update-expected') ||
          contains(toJSON(github.event.comment.body), '\n/update-expected') ||
          contains(toJSON(github.event.comment.body), '\t/update-expected') ||
          contains(github.event.comment.body, '@github-actions'))))
      && (github.event_name != 'workflow_run' ||
        github.event.workflow_run.event == 'pull_request' ||
        github.event.workflow_run.head_branch != github.event.repository.default_branch ||
        github.event.workflow_run.head_repository.full_name != github.repository)
      && (github.event.action != 'in_progress' || github.event.workflow_run.run_attempt > 1)
      && (github.event.workflow_run.name != 'baseline-bot edits' || github.event.action == 'completed')
      && (github.event_name != 'pull_request' || (
        github.event.sender.login != 'dependabot[bot]' &&
        github.event.pull_request.head.repo.full_name == github.repository &&
        (github.event.changes.base || (github.event.action == 'closed' && !github.event.pull_request.merged))))
    # GitHub keeps one pending job in a group and cancels the rest, so each command has a group of its own.
    # Reports on a branch share one: each reads the present state, so the newest does the work of all.
    concurrency:
      group: >-
        baseline-bot-${{
          github.event.comment.id ||
          github.event.workflow_run.head_repository.full_name ||
          github.event.pull_request.head.repo.full_name ||
          github.event.merge_group.head_sha ||
          inputs.pr
        }}-${{ github.event.workflow_run.head_branch || github.event.pull_request.head.ref }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: OWNER/baseline-bot/deploy/action@REF  # EDIT: your copy of baseline-bot, and a tag or commit
