// Neo4j keeps these, so none needs a scan. The edges include any that are not ours.
RETURN COUNT { (:User) } AS users, COUNT { (:Item) } AS items, COUNT { ()-[:SIMILAR]->() } AS SIMILAR,
  COUNT { ()-[:RECOMMENDED]->() } AS RECOMMENDED, COUNT { ()-[:PREDICTED_TRUST]->() } AS PREDICTED_TRUST
