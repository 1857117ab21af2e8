CREATE INDEX trustgraph_user_index IF NOT EXISTS FOR (user:User) ON user.id
