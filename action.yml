name: runblame
description: Shows which command failed in a Docker build, and what changed since it last worked
branding:
  icon: crosshair
  color: red

inputs:
  log:
    description: A file with the build's output. Without it, the builder's history is read.
    default: ""
  builder:
    description: The buildx builder to ask, if it is neither the current nor the default one.
    default: ""
  dockerfile:
    description: The Dockerfile that was built, if runblame does not find it by itself.
    default: ""
  working-directory:
    description: Where Dockerfiles are looked for, and what `log` and `dockerfile` are relative to.
    default: .
  key:
    description: Tells this job's histories apart. Each matrix leg has its own by default.
    default: ${{ toJSON(matrix) }}

outputs:
  command:
    description: The command that failed. Empty when none did.
    value: ${{ steps.report.outputs.command }}
  file:
    description: Its Dockerfile, relative to the repository.
    value: ${{ steps.report.outputs.file }}
  line:
    description: Its line in that file.
    value: ${{ steps.report.outputs.line }}
  certainty:
    description: proven, likely or guess.
    value: ${{ steps.report.outputs.certainty }}

runs:
  using: composite
  steps:
    - id: prepare
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"
      env:
        INPUT_KEY: ${{ inputs.key }}
        ACTION_REPOSITORY: ${{ github.action_repository }}

    - id: restore-binary
      if: steps.prepare.outputs.needs-binary == 'true'
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.binaries }}
        key: ${{ steps.prepare.outputs.binary-key }}
        restore-keys: ${{ steps.prepare.outputs.binary-prefix }}

    - id: install
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        RELEASE_URL: ${{ steps.prepare.outputs.release-url }}
        JOB_STATUS: ${{ job.status }}

    - id: restore-history
      if: steps.install.outputs.ready == 'true'
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: ${{ steps.prepare.outputs.history-prefix }}
        restore-keys: ${{ steps.prepare.outputs.history-fallback }}

    - id: report
      if: steps.install.outputs.ready == 'true'
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/report.sh"
      env:
        INPUT_LOG: ${{ inputs.log }}
        INPUT_BUILDER: ${{ inputs.builder }}
        INPUT_DOCKERFILE: ${{ inputs.dockerfile }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - id: save-history
      if: steps.report.outputs.recorded == 'true'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: ${{ steps.prepare.outputs.history-key }}

    - id: save-binary
      if: steps.install.outputs.installed == 'true'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.binaries }}
        key: ${{ steps.prepare.outputs.binary-key }}
