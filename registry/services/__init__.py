"""Every write to the registry.

A write to a model goes the same way each time: `get_for_update` checks the role and takes the model's lock, `guards`
refuses what is protected, the rows are saved, and `changes.record` writes the history and queues the webhooks'
deliveries.
"""
