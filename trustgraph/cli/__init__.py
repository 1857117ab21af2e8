"""The commands: the only code that prints. Heavy imports are inside functions, for a short start-up time."""
