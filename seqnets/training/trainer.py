"""The one training loop."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from seqnets.data.batches import make_batches
from seqnets.data.dataset import Dataset, take
from seqnets.layers import summarize
from seqnets.messages import DivergedError, notify
from seqnets.tasks.task import Task
from seqnets.training import steps
from seqnets.training.config import TrainConfig
from seqnets.training.devices import compiler_options, make_mesh
from seqnets.training.evaluation import Evaluator
from seqnets.training.folder import RunFolder
from seqnets.training.optimizers import make_direction, make_schedule
from seqnets.training.plan import make_plan
from seqnets.training.programs import MAX_STEPS_IN_CALL, Program, compile_in_background, padded_rows
from seqnets.training.progress import Display, display
from seqnets.training.snapshot import Snapshot

CHECKPOINT_SECONDS = 60  # the most work that a kill can cost, however rare validation is
CALL_SECONDS = 1  # how long the progress bar and Ctrl-C wait for the devices


class Trainer:
    """A task's compiled programs for one data set and one set of settings."""

    def __init__(
        self, task: Task, data: Dataset, config: TrainConfig, devices: list[jax.Device]
    ) -> None:
        started = time.perf_counter()
        self.task, self.data, self.config = task, data, config
        carries = task.initial_carry(1) is not None
        self.batches = make_batches(data.train, config.batch_size, config.seed, carries)
        self.plan = make_plan(config, self.batches.steps_per_epoch)
        self.mesh = make_mesh(devices, self.batches.size)
        shape = self.batches.shapes[0]
        rows, example = padded_rows(shape.rows, self.mesh), self.batches.blank(shape)

        direction = make_direction(config)
        initial = jax.jit(functools.partial(steps.initial_state, task, direction, example=example))
        lowered = initial.lower(np.uint32(0))
        self._initial = compile_in_background(lowered, compiler_options(self.mesh))
        self.shapes = jax.eval_shape(initial, np.uint32(0))
        self._carry = task.initial_carry(rows)
        step = steps.train_step(task, direction, make_schedule(config, self.plan.horizon))
        self.program = Program(step, self.mesh, self.shapes, self._carry)
        self.evaluate = Evaluator(task, devices, self.shapes.variables, example)
        compiling = [self._initial, *self.program.prepare(self.batches)]
        for examples in filter(None, (data.valid, data.test)):
            compiling += self.evaluate.prepare(examples)
        self.summary = summarize(task.model, task.inputs(example))
        for compiled in compiling:
            compiled.result()
        self._steps_in_call = 1
        self.compile_seconds = time.perf_counter() - started

    def start(self, seed: int | None = None) -> Snapshot:
        seed = self.config.seed if seed is None else seed
        state = jax.device_get(self._initial.result()(np.uint32(seed)))
        return Snapshot(state, self._carry)

    def resume(self, folder: RunFolder) -> Snapshot:
        return Snapshot.load(folder, Snapshot(self.shapes, self._carry))

    def fit(self, snapshot: Snapshot, folder: RunFolder) -> Snapshot:
        """Trains to the end of the plan. The result's `model` is also in the folder."""
        plan, progress = self.plan, snapshot.progress
        folder.keep_metrics(progress.lines)
        logs = folder.path / "tensorboard" if self.config.tensorboard else None
        with _deferred_signals() as caught, display(progress.step, plan, logs) as shown:
            while not self.is_done(snapshot) and not caught:
                due = min((progress.step // plan.eval_every + 1) * plan.eval_every, plan.steps)
                self._advance(snapshot, due, shown, caught)
                if progress.step % plan.eval_every == 0:
                    self._log(snapshot, folder, shown)
                snapshot.save(folder)
            if not self.is_done(snapshot):
                notify(
                    f"Stopped and saved at step {progress.step:,}. To resume, give "
                    f"--workdir={folder.path} with the same settings."
                )
                raise (
                    KeyboardInterrupt if caught[0] == signal.SIGINT else SystemExit(128 + caught[0])
                )
            # A last look between two regular ones stays out of the checkpoint, so that a
            # continued run logs and selects exactly as an unbroken one.
            if progress.step % plan.eval_every:
                self._log(snapshot, folder, shown)
            snapshot.save_model(folder)
        return snapshot

    def is_done(self, snapshot: Snapshot) -> bool:
        return snapshot.progress.step >= self.plan.steps or self.is_out_of_patience(snapshot)

    def is_out_of_patience(self, snapshot: Snapshot) -> bool:
        return 0 < self.config.patience <= snapshot.progress.since_best

    def _advance(self, snapshot: Snapshot, due: int, shown: Display, caught: list[int]) -> None:
        """Trains until step `due`, a signal, or the time for a checkpoint."""
        progress, started = snapshot.progress, time.perf_counter()
        state, carry = self.program.place(snapshot.state, snapshot.carry)
        while True:
            called = time.perf_counter()
            span = self.program.reach(
                self.batches, range(progress.step, due)[: self._steps_in_call]
            )
            state, carry, totals, _ = self.program(state, carry, self.batches, span)
            totals = jax.device_get(totals)
            finite = np.isfinite([totals.metrics["loss"].total, totals.gradient_norm])
            for slot in range(len(span)):
                if not finite[:, slot].all():
                    what = "gradient" if finite[0, slot] else "loss"
                    raise _diverged(what, span[slot] + 1, snapshot)
                progress.add_step(totals, slot)
            affordable = len(span) * CALL_SECONDS / (time.perf_counter() - called)
            self._steps_in_call = int(np.clip(affordable, 1, MAX_STEPS_IN_CALL))
            shown.advance(progress.step)
            if progress.step == due or caught or time.perf_counter() > started + CHECKPOINT_SECONDS:
                break
        state, carry = jax.device_get((state, carry))
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
            raise _diverged("weights", progress.step, snapshot)
        snapshot.state, snapshot.carry = state, carry
        progress.train_seconds += time.perf_counter() - started

    def _log(self, snapshot: Snapshot, folder: RunFolder, shown: Display) -> None:
        variables, progress = snapshot.state.variables, snapshot.progress
        line: dict[str, Any] = {
            "step": progress.step,
            "epoch": round(progress.step / self.plan.steps_per_epoch, 4),
            **progress.take_line(),
        }
        if self.data.valid is not None:
            line["valid"] = self.evaluate(variables, self.data.valid).scores
            snapshot.keep_if_best(self.task.shortfall(line["valid"]))
        if self.config.watch and self.data.test is not None:
            watched = take(self.data.test, slice(self.config.watch))
            line["watch"] = self.evaluate(variables, watched).scores
        folder.append_metrics(line)
        progress.lines += 1
        shown.log(line)


def _diverged(what: str, step: int, snapshot: Snapshot) -> DivergedError:
    saved = int(snapshot.state.step)
    kept = f"The checkpoint of step {saved:,} is kept." if saved else "Nothing was saved."
    return DivergedError(
        f"Training diverged: the {what} stopped being finite at step {step:,}. {kept}\n"
        "Try a lower --learning_rate, or --clip_norm=1."
    )


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Notes Ctrl-C or a request to terminate, so the loop can save first. A second one acts now."""
    caught: list[int] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def note(number: int, frame: object) -> None:
        caught.append(number)
        restore()

    for number in numbers:
        signal.signal(number, note)
    try:
        yield caught
    finally:
        restore()
