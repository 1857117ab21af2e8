MERGE (settings:TrustGraph)
SET settings += $settings
