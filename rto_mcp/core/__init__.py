"""The models and small services that every other package shares."""
