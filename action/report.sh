#!/usr/bin/env bash
# Explains the job's builds that failed, and records those that passed.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# A builder can outlive a job, so its older builds are left out. The runner makes files beside
# GITHUB_OUTPUT for every step, and the oldest marks the start of the job.
start_time() {
  local oldest=$GITHUB_OUTPUT file
  for file in "$(dirname "$GITHUB_OUTPUT")"/*; do
    [[ ! $file -ot $oldest ]] || oldest=$file
  done
  [[ ! -e $home/report ]] || oldest=$home/report # An earlier use in this job covered the rest.
  date -r "$oldest" +%s
}

recorded_runs() { ls "$RUNBLAME_HISTORY" 2>/dev/null || true; }

trouble="the working-directory input is not a folder"
# The shell's own message would quote the input.
cd -- "${INPUT_WORKING_DIRECTORY:-.}" >/dev/null 2>&1

trouble="runblame stopped with an error or ran out of time, as this step's log shows"
arguments=(--format=github --record ${INPUT_DOCKERFILE:+"--dockerfile=$INPUT_DOCKERFILE"})
if [[ -n $INPUT_LOG && ! -e $INPUT_LOG ]]; then
  echo "There is no log file, so the build never started."
  exit
elif [[ -n $INPUT_LOG ]]; then
  arguments+=(-- "$INPUT_LOG")
else
  arguments=(last "${arguments[@]}" "--started-after=$(start_time)" ${INPUT_BUILDER:+"--builder=$INPUT_BUILDER"})
fi

before=$(recorded_runs)
# Status 1 means that there was no build, as when an earlier step failed.
within 5m runblame "${arguments[@]}" </dev/null | tee "$home/report" || [[ $? == 1 ]]

if [[ $(recorded_runs) != "$before" ]]; then
  output recorded true
  # A green build with nothing to remark on stays out of the job's summary.
  grep -qE '^::(error|warning) ' "$home/report" || : >"$GITHUB_STEP_SUMMARY"
fi
