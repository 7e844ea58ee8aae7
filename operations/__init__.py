"""The instance as a whole: projects, the trash, backups, checks, upgrades and the commands of operators."""
