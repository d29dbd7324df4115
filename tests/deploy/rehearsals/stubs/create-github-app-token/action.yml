name: create-github-app-token
description: Stands in for the real action. The test gives it a finished token in place of the key.
inputs:
  private-key:
    description: The token.
outputs:
  token:
    description: The same token.
    value: ${{ inputs.private-key }}
runs:
  using: composite
  steps:
    - shell: bash
      run: 'true'
