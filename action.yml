name: Proviso
description: Prove the properties of a Solidity project, and fail if a proof is lost
inputs:
  args:
    description: The command and its arguments. Globs are expanded. If there are several lines, each is one argument
    default: run . --yes --timeout 20
  working-directory:
    description: Where to run it
    default: .
  shard:
    description: I/N, to do one part of the work. The step then fails only if it leaves no report
    default: ""
  baseline-branch:
    description: Fail if a proof is lost since this workflow last passed on a push to this branch
    default: ""
  artifact:
    description: The name under which the reports are uploaded, and under which the baseline is looked for
    default: proviso
outputs:
  exit-code:
    description: Proviso's exit code
    value: ${{ steps.run.outputs.exit-code }}
  reports:
    description: The folder that holds report.json, report.html, report.md, report.sarif and report.xml
    value: ${{ steps.run.outputs.reports }}
runs:
  using: composite
  steps:
    - name: Name this version
      id: version
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/version.sh"'
    - name: Restore the program
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/proviso-program
        key: proviso-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}
    - name: Install
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
    - name: Restore tools, compiles and verdicts
      uses: actions/cache/restore@v4
      id: cache
      with:
        path: ~/.proviso
        key: proviso-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}-${{ inputs.artifact }}-${{ github.sha }}
        restore-keys: proviso-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}-${{ inputs.artifact }}-
    - name: Prove
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GH_TOKEN: ${{ inputs.baseline-branch != '' && github.token || '' }}
        ARGS: ${{ inputs.args }}
        SHARD: ${{ inputs.shard }}
        BASELINE_BRANCH: ${{ inputs.baseline-branch }}
        ARTIFACT: ${{ inputs.artifact }}
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
    - name: Save tools, compiles and verdicts
      if: ${{ !cancelled() && steps.run.outputs.reports != '' && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ~/.proviso
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Upload the reports
      if: ${{ !cancelled() && steps.run.outputs.reports != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.reports }}
        overwrite: true
