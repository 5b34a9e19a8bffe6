#!/usr/bin/env bash
# Runs `benchgate pr` on a pull request's own head, and leaves its reports in $REPORT.
set -euo pipefail

if [ -z "$NUMBER" ] || [ "$GITHUB_EVENT_NAME" != pull_request ]; then
  # pull_request_target is refused too: it would run a stranger's code beside the secrets.
  echo "::error::Run the benchgate action on the event pull_request, not on $GITHUB_EVENT_NAME."
  exit 2
fi

# By default the checkout is a merge commit with no history. A part of the history could show a
# wrong merge base, so fetch all of it. Base is its branch's tip, as the event's hash may be stale.
base="refs/remotes/origin/$BRANCH"
fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  fetch+=(--unshallow)
elif git cat-file -e "$base" && git cat-file -e "$HEAD"; then
  fetch=(true)
fi
if ! "${fetch[@]}" origin "+refs/heads/$BRANCH:$base" "$HEAD"; then
  echo "::error::Cannot fetch the pull request's commits. Give actions/checkout fetch-depth: 0."
  exit 4
fi

rm -rf "$REPORT"
mkdir -p "$REPORT"
xargs --no-run-if-empty printf '%s\0' <<<"$ARGS" >"$REPORT/args"
mapfile -d '' options <"$REPORT/args"
rm "$REPORT/args"

code=0
BENCHGATE_OUTBOX="$REPORT/verdict.json" python -P -m benchgate pr "${options[@]}" \
  --base "$base" --head "$HEAD" --github-pr "$NUMBER" \
  --markdown "$REPORT/report.md" --html "$REPORT/report.html" -- "$SUITE" || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [ -f "$REPORT/verdict.json" ]; then
  echo "verdict=$REPORT/verdict.json" >>"$GITHUB_OUTPUT"
fi
if [ -f "$REPORT/report.md" ]; then
  cat "$REPORT/report.md" >>"$GITHUB_STEP_SUMMARY"
else
  echo "benchgate stopped with exit code $code before it had a verdict. Its log says why." >>"$GITHUB_STEP_SUMMARY"
fi
