CREATE CONSTRAINT trustgraph_user_id IF NOT EXISTS FOR (user:User) REQUIRE user.id IS UNIQUE
