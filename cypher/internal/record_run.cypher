// One node for each kind of job, so finishing an interrupted job replaces its record.
MERGE (run:TrustGraphRun {job: $run.job})
WITH run, coalesce($run.finished, run.finished, run.last_finished) AS last_finished
SET run = $run
SET run.last_finished = last_finished
