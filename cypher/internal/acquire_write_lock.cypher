// The lock that every write takes first. It lasts until the transaction ends.
MATCH (settings:TrustGraph)
SET settings.format = settings.format
RETURN settings {.format, .schema, .likes, .fencing_token} AS metadata,
  EXISTS { (:TrustGraphRun {job: 'load', state: 'running'}) } AS is_loading,
  [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() },
    COUNT { ()-[:TRUSTS]->() } + COUNT { ()-[:DISTRUSTS]->() },
    COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DROPPED_TRUST]->() }] AS counts
