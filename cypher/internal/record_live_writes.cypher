// Tell a load that is under way to leave these pairs alone. An interrupted one keeps only the latest few.
MATCH (run:TrustGraphRun {job: 'load', state: 'running'})
SET run.written = (coalesce(run.written, []) + $pairs)[-10000..]
