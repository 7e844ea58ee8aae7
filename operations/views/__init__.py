"""The list of projects, a project's home, the trash and the probes."""
