// An added link that its user gave a property is stated, so it loses our mark.
UNWIND $elements AS element
MATCH (user:User) WHERE elementId(user) = element
MATCH (user)-[link:TRUSTS {origin: 'trustgraph'}]->(:User) WHERE size(keys(link)) > 1
REMOVE link.origin
