name: baseline-bot
description: Compare benchmark results with committed baselines, and answer commands, for this job's event.

inputs:
  token:
    description: The token to act with. Commits made with an App's token start CI; those made with the job's do not.
    default: ${{ github.token }}
  result-hosts:
    description: Comma-separated host globs that the config's `url` may reach. Empty keeps the bot's default.
    default: ''

runs:
  using: composite
  steps:
    # No pip cache: this job can write to the repository, so it installs nothing that another job stored.
    - uses: actions/setup-python@v6
      with:
        python-version: '3.13'

    # Away from the workspace, where Python would import whatever an earlier step checked out.
    - name: Install baseline-bot
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: |
        python -m venv --clear "$RUNNER_TEMP/baseline-bot"
        "$RUNNER_TEMP/baseline-bot/bin/pip" install --quiet --disable-pip-version-check \
          --constraint constraints.txt .

    - name: Handle the event
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BASELINE_BOT_RESULT_HOSTS: ${{ inputs.result-hosts }}
      run: |
        "$RUNNER_TEMP/baseline-bot/bin/baseline-bot" handle
