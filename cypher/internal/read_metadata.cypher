MATCH (settings:TrustGraph)
RETURN properties(settings) AS settings
