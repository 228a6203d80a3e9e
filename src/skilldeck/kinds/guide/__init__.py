"""Agent Skills folders: instructions, with files and scripts."""
