"""A wandb run with its media and artifacts, points that are not folded yet, a saved view and two reports."""

import json
from urllib.parse import urlencode

from tests.support.history import AWKWARD_NUMBERS
from tests.support.wandb import CONSOLE, SUMMARY, Wandb

ML = "/team/vision/-/ml"
IMAGE = "media/images/samples_1_0a1b.png"


class Part:
    def __init__(self, instance, api, visitor):
        self.api, self.wandb = api, Wandb(api)
        self._log_with_wandb()
        info = api.run(self.run)["info"]
        number, candidate = info["experiment_id"], f"{ML}/candidates/{info['iid']}"
        self.running = api.new_run(number, run_name="still logging")
        for step, value in enumerate(AWKWARD_NUMBERS):
            api.post("runs/log-metric", run_id=self.running, key="val/loss", value=value, step=step, timestamp=step)

        view = visitor.submit(f"{ML}/experiments/{number}/views/new?group=seeds", name="By seed", audience="shared")
        panels = [{"kind": "leaderboard"}, {"kind": "media", "key": "samples"}, {"kind": "lines", "metrics": ["acc"]}]
        blocks = [f"```panel\n{urlencode({'experiment': number, 'show': json.dumps(each)})}\n```" for each in panels]
        live, frozen = (
            visitor.submit(f"{ML}/reports/new", title=title, text="\n\n".join(["What we found.", *blocks]))
            for title in ("A live report", "A frozen report")
        )
        visitor.submit(f"{frozen}/freeze")
        self.pages = {
            candidate: ["Loss is high", "raw-data", "samples"],
            f"{candidate}/logs": ["Epoch 1 is done"],
            f"{ML}/experiments/{number}/artifacts": ["raw-data", "cleaned"],
            view: ["By seed"],
            live: ["A live report", "What we found."],
            frozen: ["A frozen report", "What we found."],
            f"{frozen}/panels/0?as=body": ["bright-sky-1"],
            f"{frozen}/panels/1?as=csv": ["A sample"],
        }

    def read(self):
        self.api.run(self.run)
        self.api.run(self.running)
        self.api.get("metrics/get-history", run_id=self.run, metric_key="acc")
        self.api.get("metrics/get-history", run_id=self.running, metric_key="val/loss")
        self.api.download(f"candidate:{self.run}/{IMAGE}")
        self.wandb.run("displayName state config summaryMetrics history(samples: 500)")
        version = self.api.get("registered-models/alias", name="linked", alias="best")["model_version"]
        self.api.download(f"versions/{version['id']}/artifacts/rows.csv")

    def _log_with_wandb(self):
        wandb, run = self.wandb, {"entityName": "team", "projectName": "tuning", "runName": "r1"}
        config = json.dumps({"lr": {"value": 0.01}, "layers": {"value": [64, 32]}, "seed": {"value": 1}})
        given = {"name": "r1", "modelName": "tuning", "displayName": "bright-sky-1", "config": config}
        self.run = wandb.mutate("upsertBucket", "bucket { id }", **given)["bucket"]["id"]
        image = {"_type": "image-file", "path": IMAGE, "caption": "A sample"}
        histogram = {"_type": "histogram", "values": [1, 2], "bins": [0, 0.5, 1]}
        wandb.sharing("trainer").log(
            {"acc": 0.5, "note": "warm-up", "weights": histogram},
            {"acc": 0.75, "samples": image, "flags": [True, None], "odd": {"_type": "histogram"}},
        )
        wandb.save(IMAGE, b"not quite a picture")
        wandb.stream({CONSOLE: ["2023-11-14T22:13:20 Epoch 1 is done\n"], SUMMARY: ['{"acc": 0.75, "best": "yes"}']})
        wandb.mutate("notifyScriptableRunAlert", title="Loss is high", text="Look at it.", **run)
        aliases = [{"artifactCollectionName": "raw-data", "alias": "cleaned"}]
        entries = {"rows.csv": b"a,b\n1,2\n"}
        artifact = wandb.log_artifact("raw-data", entries, aliases=aliases)
        wandb.log_artifact("elsewhere", {"big": "s3://elsewhere/big"}, type="dataset")
        wandb.mutate("useArtifact", artifactID=artifact, **run)
        assert wandb.try_link(artifact, "linked", "best").ok
        wandb.stream(complete=True, exitcode=0)
