"""Prints what wandb.Api() says of the run `long`, as JSON."""

import json

import wandb

run = wandb.Api().run("tuning/long")
print(json.dumps({"state": run.state, "config": run.config, "rows": list(run.scan_history())}))
