"""All that is fitted after training. `test` has no say in any of it."""
