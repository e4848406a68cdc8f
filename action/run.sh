#!/usr/bin/env bash
# Runs proviso and saves its reports outside the workspace, where the project cannot have put any.
set -euo pipefail
reports=$(mktemp -d "$RUNNER_TEMP/proviso-reports.XXXXXX")

[[ ${ARGS%$'\n'} == *$'\n'* ]] && IFS=$'\n'
# shellcheck disable=SC2206 # Splitting and globs are wanted. Nothing is evaluated.
words=($ARGS --report "$reports/report.json")
unset IFS

if [[ -n $SHARD ]]; then
    words+=(--shard "$SHARD")
else
    words+=(--html "$reports/report.html" --markdown "$reports/report.md")
    words+=(--sarif "$reports/report.sarif" --junit "$reports/report.xml")
fi

if [[ -n $BASELINE_BRANCH ]]; then
    workflow=${GITHUB_WORKFLOW_REF%%@*}
    last=$(gh run list --repo "$GITHUB_REPOSITORY" --workflow "${workflow##*/}" --branch "$BASELINE_BRANCH" \
        --event push --status success --limit 1 --json databaseId --jq '.[].databaseId')
    if [[ -n $last ]]; then
        baseline=$(mktemp -d "$RUNNER_TEMP/proviso-baseline.XXXXXX")
        gh run download "$last" --repo "$GITHUB_REPOSITORY" --name "$ARTIFACT" --dir "$baseline"
        words+=(--baseline "$baseline/report.json")
    else
        echo "::warning::There is no baseline yet: this workflow has not passed on a push to that branch."
    fi
fi

# The output quotes the project, whose text must not pass for a command to the runner.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
env -u GH_TOKEN proviso "${words[@]}" 2>&1 || status=$?
echo "::$resume::"

echo "exit-code=$status" >>"$GITHUB_OUTPUT"
[[ -f $reports/report.json ]] || exit $((status == 0 ? 2 : status))
echo "reports=$reports" >>"$GITHUB_OUTPUT"
# A shard's verdicts are not final, so the merge decides.
[[ -z $SHARD ]] || exit 0
cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
exit "$status"
