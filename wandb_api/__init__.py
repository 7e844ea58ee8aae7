"""The protocol of the `wandb` client, translated to and from the services."""
