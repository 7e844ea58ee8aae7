"""Logs with the real wandb client until it is told to stop, and then reads everything back.

That client repeats whatever fails, so no kill excuses anything here.
"""

import itertools
import tempfile
from pathlib import Path

import wandb  # type: ignore[import-not-found]

from benchmarks.soak.users import KEYS, STEPS, STOP_FILE, Report, content, paced_steps, values

PROJECT = "wandb"
report = Report()


def train(number: int) -> None:
    with wandb.init(project=PROJECT, id=f"run{number}", config={"lr": 10 ** -(number % 4)}) as run:
        for step in paced_steps():
            histogram = {"spread": wandb.Histogram(list(values(number, step).values()))} if step % 10 == 0 else {}
            run.log(values(number, step) | histogram)
            print("step", step)
        saved = Path(run.dir, "saved")
        saved.write_bytes(content("saved", number))
        run.save(str(saved), base_path=run.dir, policy="now")
        artifact = wandb.Artifact(f"model{number % 3}", "model")
        with artifact.new_file("weights", "wb") as file:
            file.write(content("artifact", number))
        run.link_artifact(run.log_artifact(artifact, aliases=[f"run{number}"]), "wandb-registry-model/linked", ["best"])


def read_back(number: int) -> None:
    api, name = wandb.Api(), f"run{number}"
    run = api.run(f"{PROJECT}/{name}")
    found = [(row["_step"], {key: row.get(key) for key in KEYS}) for row in run.scan_history()]
    report.check("points", name, found == [(step, values(number, step)) for step in range(STEPS)], STEPS * len(KEYS))
    with tempfile.TemporaryDirectory() as folder:
        run.file("saved").download(folder).close()
        report.check("files", name, Path(folder, "saved").read_bytes() == content("saved", number))
        api.artifact(f"{PROJECT}/model{number % 3}:{name}").download(folder, skip_cache=True)
        report.check("files", f"{name}'s artifact", Path(folder, "weights").read_bytes() == content("artifact", number))


def main() -> None:
    numbers = []
    for number in itertools.takewhile(lambda _: not Path(STOP_FILE).exists(), itertools.count()):
        train(number)
        numbers.append(number)
    for number in numbers:
        read_back(number)
    report.save()


if __name__ == "__main__":
    main()
