MATCH (run:TrustGraphRun {job: 'load'})
UNWIND run.written AS pair
RETURN pair
