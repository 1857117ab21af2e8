// A null $user means an example: of the first 1,000 users, the one who trusts the most others.
WITH CASE WHEN $user IS NOT NULL THEN $user ELSE COLLECT {
  MATCH (example:User) WHERE example.id IS NOT NULL
  WITH example LIMIT 1000
  RETURN example.id ORDER BY COUNT { (example)-[:TRUSTS]->() } DESC, example.id LIMIT 1
}[0] END AS chosen_user
