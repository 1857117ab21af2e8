// The last run of each kind of job, oldest first.
// `state` is finished, failed or running; an interrupted job remains running. `run` has its counts and models.
MATCH (run:TrustGraphRun)
RETURN run.job AS job, run.state AS state, run.started AS started, run.finished AS finished,
  properties(run) AS run
ORDER BY started
