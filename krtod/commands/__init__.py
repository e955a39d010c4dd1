"""One module a command. Heavy imports wait until `run`."""
