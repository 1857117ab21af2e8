CREATE INDEX trustgraph_item_index IF NOT EXISTS FOR (item:Item) ON item.id
