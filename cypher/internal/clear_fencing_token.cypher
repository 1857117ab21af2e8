// With a null $token, whichever job it is of. It writes nothing if there is none.
MATCH (settings:TrustGraph) WHERE settings.fencing_token = coalesce($token, settings.fencing_token)
SET settings.format = settings.format
WITH settings WHERE settings.fencing_token = coalesce($token, settings.fencing_token)
REMOVE settings.fencing_token
