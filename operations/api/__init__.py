"""The routes that list, make, change and remove projects."""
