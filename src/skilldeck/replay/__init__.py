"""Recorded conversations, played against today's deck with recorded results in place of the skills."""
