"""Writes the files in logs/ with the real libraries, and records what TensorBoard's own reader finds in them.

    python make_logs.py pytorch tensorboardx lightning    # needs those three, tensorboard and pillow
    python make_logs.py tensorflow keras                  # needs tensorflow-cpu and tensorboard

No test runs this. Each logs/<writer>.json names the releases that were used.
"""

import hashlib
import json
import math
import os
import shutil
import socket
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

NUMBERS = np.random.default_rng(0)
ODD_VALUES = [math.nan, math.inf, -math.inf, 0.0, 1e-40, 3e38]


def picture(*shape):
    return NUMBERS.random(shape, dtype=np.float32)


def write_like_pytorch(make_writer):
    with make_writer("full") as writer:
        for step in range(20):
            writer.add_scalar("loss", 1 / (step + 1), step)
            writer.add_scalar("val/accuracy", step / 20, step)
            writer.add_scalars("f1/macro", {"train": step / 21, "test": step / 23}, step)
        for step, value in enumerate(ODD_VALUES):
            writer.add_scalar("odd", value, step)
        for step in (0, 10):
            writer.add_image("samples", picture(3, 8, 8), step)
            writer.add_histogram("weights", NUMBERS.normal(size=50), step, bins="auto")
            writer.add_text("notes", f"**Step** {step}: größer", step)
        writer.add_histogram("default bins", NUMBERS.uniform(1, 9, size=200), 0)
        writer.add_histogram("constant", np.ones(5), 0)
        writer.add_audio("tone", np.sin(np.arange(80) / 3) / 2, 3, sample_rate=8000)
        writer.add_pr_curve("pr", np.array([0, 1]), np.array([0.2, 0.7]), 0, num_thresholds=3)
        writer.add_hparams(
            {"lr": 0.001, "layers": 3, "optimizer": "adam", "amp": True}, {"hparam/best": 0.9, "loss": 0.05}
        )
    with make_writer("sweep") as writer:
        for number, rate in enumerate([0.1, 0.01]):
            writer.add_hparams({"lr": rate}, {"accuracy": 0.5 + number / 4}, None, f"trial{number}")
    for steps, options in (range(6), {}), (range(3, 9), {"purge_step": 3, "filename_suffix": ".second"}):
        with make_writer("resumed", **options) as writer:
            for step in steps:
                writer.add_scalar("loss", 1 / (step + 1 + len(options)), step)


def pytorch():
    import torch
    from torch.utils.tensorboard import SummaryWriter

    write_like_pytorch(SummaryWriter)
    with SummaryWriter("tensors") as writer:
        for step in range(3):
            writer.add_scalar("single", step / 3, step, new_style=True)
            writer.add_scalar("double", step / 3, step, new_style=True, double_precision=True)
        writer.add_embedding(torch.zeros(2, 2))
    return ["torch"]


def tensorboardx():
    from tensorboardX import SummaryWriter

    class Writer(SummaryWriter):
        def add_hparams(self, hparams, metrics, _domains=None, name=None):
            super().add_hparams(hparams, metrics, name)

    write_like_pytorch(Writer)
    return ["tensorboardX"]


def lightning():
    from pytorch_lightning.loggers import TensorBoardLogger

    for has_placeholder in (True, False):
        logger = TensorBoardLogger(".", default_hp_metric=has_placeholder)
        logger.log_hyperparams({"lr": 0.01, "model": {"depth": 2, "act": "relu"}, "sizes": [1, 2], "seed": None})
        for step in range(5):
            logger.log_metrics({"val_loss": 1 / (step + 1), "epoch": step}, step)
        logger.finalize("success")
    return ["pytorch-lightning"]


def tensorflow():
    import tensorflow as tf
    from tensorboard.plugins.hparams import api as hp

    with tf.summary.create_file_writer("full").as_default():
        hp.hparams({"lr": 0.001, "layers": 3, "optimizer": "adam", "amp": True})
        for step in range(20):
            tf.summary.scalar("loss", 1 / (step + 1), step)
        for step, value in enumerate(ODD_VALUES):
            tf.summary.scalar("odd", value, step, description="Not a loss.")
        metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
        for name in ["float16", "bfloat16", "float32", "float64", "bool", *integers]:
            number = tf.cast(100.5 if name.startswith("u") else -100.5, name)
            tf.summary.write(f"packed/{name}", number, 1, metadata)
            listed = {"tag": f"listed/{name}", "metadata": metadata, "tensor": tf.make_tensor_proto(number.numpy())}
            tf.summary.experimental.write_raw_pb(tf.compat.v1.Summary(value=[listed]).SerializeToString(), 1)
        for step in (0, 10):
            tf.summary.image("samples", picture(2, 8, 8, 3), step)
            tf.summary.histogram("weights", NUMBERS.normal(size=50), step, buckets=8)
            tf.summary.text("notes", f"**Step** {step}: größer", step)
        tf.summary.histogram("constant", np.ones(5), 0, buckets=3)
        tf.summary.text("table", [["a", "b"], ["1", "2"]], 0)
        tf.summary.audio("tone", picture(1, 80, 1), 8000, 3)
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        v1 = tf.compat.v1.summary
        v1.scalar("loss", 0.25), v1.text("notes", tf.constant("old")), v1.image("samples", picture(1, 4, 4, 3))
        v1.histogram("weights", NUMBERS.uniform(1, 2, size=20))
        merged = v1.merge_all()
        with v1.FileWriter("v1", graph) as writer:
            for step in range(3):
                writer.add_summary(session.run(merged), step)
    return ["tensorflow-cpu"]


def keras():
    import keras
    from tensorboard.plugins.hparams import api as hp

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", metrics=["mae"])
    callbacks = [keras.callbacks.TensorBoard("fit", histogram_freq=2), hp.KerasCallback("fit", {"units": 1})]
    model.fit(picture(16, 4), picture(16, 1), epochs=3, validation_split=0.25, callbacks=callbacks, verbose=0)
    return ["tensorflow-cpu", "keras"]


def read_with_tensorboard():
    """Return, by folder, each value's plugin, tag, step, time and content."""
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
    from tensorboard.util.tensor_util import make_ndarray

    found = {}
    for path in sorted(Path().rglob("*tfevents*")):
        plugins = {}
        for event in EventFileLoader(str(path)).Load():
            for value in event.summary.value:
                plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
                if value.tag == "_hparams_/session_start_info":
                    hparams = parse_session_start_info_plugin_data(value.metadata.plugin_data.content).hparams
                    content = {name: getattr(each, each.WhichOneof("kind")) for name, each in hparams.items()}
                elif value.tag.endswith(("/bfloat16", "/uint32", "/uint64")):
                    # TensorBoard cannot read these types, so TensorFlow does.
                    content = float(sys.modules["tensorflow"].make_ndarray(value.tensor))
                elif plugin in ("scalars", "histograms"):
                    content = make_ndarray(value.tensor).astype(float).tolist()
                elif plugin == "text":
                    content = [each.decode() for each in value.tensor.string_val]
                elif plugin in ("images", "audio"):
                    files = value.tensor.string_val[2:] if plugin == "images" else value.tensor.string_val[::2]
                    content = [hashlib.sha256(each).hexdigest() for each in files]
                else:
                    continue
                found.setdefault(str(path.parent), []).append([plugin, value.tag, event.step, event.wall_time, content])
    return found


if __name__ == "__main__":
    logs, host = Path(__file__).resolve().parent / "logs", socket.gethostname()
    for name in sys.argv[1:]:
        shutil.rmtree(logs / name, ignore_errors=True)
        (logs / name).mkdir(parents=True)
        os.chdir(logs / name)
        releases = {package: version(package) for package in [*globals()[name](), "tensorboard"]}
        for path in list(Path().rglob("*tfevents*")):
            path.rename(path.with_name(path.name.replace(f".{host}", ".host", 1)))
        (logs / f"{name}.json").write_text(
            json.dumps({"releases": releases, "folders": read_with_tensorboard()}) + "\n"
        )
