"""The tree builder that all learners share."""
