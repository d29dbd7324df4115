name: upload-artifact
description: Stands in for the real action. It fails unless the file is a whole history page.
inputs:
  path:
    description: The file.
  archive:
    description: Not used.
  overwrite:
    description: Not used.
  if-no-files-found:
    description: Not used.
  retention-days:
    description: Not used.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FILE: ${{ inputs.path }}
      run: grep --quiet 'var uPlot=' "$FILE"
