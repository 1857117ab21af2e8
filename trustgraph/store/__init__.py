"""All that speaks Bolt."""
