name: setup-python
description: Stands in for the real action, which would download Python. This one finds it on the machine.
inputs:
  python-version:
    description: The version that the later steps get as `python`.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.python-version }}
      run: |
        program=$(command -v "python$VERSION")
        dirname "$program" >>"$GITHUB_PATH"
