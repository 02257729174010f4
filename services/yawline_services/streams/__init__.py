"""Everything that is kept in Redis, and the steps that change it."""
