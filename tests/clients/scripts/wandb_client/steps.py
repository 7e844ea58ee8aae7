"""Logs `loss` at some steps of the run `long`: steps.py COUNT [crash|slowly|primary|worker|offline]."""

import sys
import time
from pathlib import Path

import wandb

count, way = int(sys.argv[1]), sys.argv[2] if sys.argv[2:] else ""
settings = {"x_file_stream_transmit_interval": 1}
if is_shared := way in ("primary", "worker"):
    settings |= {"mode": "shared", "x_label": way, "x_primary": way == "primary"}
    settings["x_update_finish_state"] = way == "primary"
elif way == "offline":
    settings["mode"] = "offline"
else:
    settings["resume"] = "allow"
run = wandb.init(project="tuning", id="long", config={way or "plain": count}, settings=wandb.Settings(**settings))
Path(f"started-{way}").touch()
print("resumed" if run.resumed else "new", way)
first = 0 if is_shared else run.summary.get("_step", -1) + 1
for step in range(first, first + count):
    run.log({way if is_shared else "loss": step / 2})
    time.sleep(0.02 if way == "slowly" else 0)
if way == "offline":
    run.log({"mistakes": wandb.Table(["a"], [[1]])})
    run.log_artifact(__file__, name="code", type="code")
while way == "primary" and not Path("stop").exists():
    time.sleep(0.1)
if way == "crash":
    raise RuntimeError("Out of memory")
run.finish()
