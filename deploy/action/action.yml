name: baseline-bot
description: Compare benchmark results with committed baselines, and answer commands, for this job's event.

inputs:
  token:
    description: The token to act with. Commits made with an App's token start CI; those made with the job's do not.
    default: ${{ github.token }}
  result-hosts:
    description: Comma-separated host globs that the config's `url` may reach. Empty keeps the bot's default.
    default: ''
  history-file:
    description: An absolute path at which a sweep writes the history page, for the next step to upload.
    default: ''

runs:
  using: composite
  steps:
    - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
      with:
        python-version: '3.13'

    # No cache: this job can write to the repository, so it installs nothing that another job stored.
    # Both steps run in baseline-bot's own folder. In the workspace, Python would import whatever an
    # earlier step checked out.
    - name: Install what baseline-bot needs
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: |
        # uv does not read pip's settings, and a self-hosted runner may reach only its mirror.
        mirror=$(python -m pip config list | sed -n "s/^.*[.]index-url='\(.*\)'$/\1/p" | sed -n 1p)
        if [ -n "$mirror" ]; then export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$mirror}"; fi
        python -m pip install --quiet --disable-pip-version-check --no-cache-dir --only-binary :all: \
          --upgrade --target "$RUNNER_TEMP/baseline-bot-uv" uv==0.13.15
        python -m venv --clear --without-pip "$RUNNER_TEMP/baseline-bot"
        "$RUNNER_TEMP/baseline-bot-uv/bin/uv" pip install --quiet --python "$RUNNER_TEMP/baseline-bot" \
          --no-cache --no-deps --only-binary :all: \
          --requirement deploy/action/packages.txt --constraint constraints.txt

    - name: Handle the event
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BASELINE_BOT_RESULT_HOSTS: ${{ inputs.result-hosts }}
        BASELINE_BOT_HISTORY_FILE: ${{ inputs.history-file }}
      run: |
        "$RUNNER_TEMP/baseline-bot/bin/python" -m bot handle
