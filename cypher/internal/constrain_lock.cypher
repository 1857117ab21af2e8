CREATE CONSTRAINT trustgraph_lock_id IF NOT EXISTS FOR (node:TrustGraphLock) REQUIRE node.id IS UNIQUE
