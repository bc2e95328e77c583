"""An experiment that trains several models, each in a run folder of its own, and compares them."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic

from seqnets.messages import DivergedError, UserError, notify
from seqnets.report import page
from seqnets.report.sections import Section
from seqnets.training.continuation import check_same_settings
from seqnets.training.devices import set_up_devices
from seqnets.training.experiment import Experiment
from seqnets.training.folder import CONFIG, DATA, REPORT, RESULT, RunFolder
from seqnets.training.results import settings_section, short_name
from seqnets.training.run import Config, Run


@dataclasses.dataclass(frozen=True)
class Member(Generic[Config]):
    config: Config
    history: list[dict[str, Any]]
    run: Run[Config] | None  # None if it diverged


@dataclasses.dataclass(frozen=True)
class Compared(Generic[Config]):
    path: Path
    config: Config
    result: dict[str, Any]
    members: dict[str, Member[Config]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Comparison(Generic[Config]):
    experiment: Experiment[Config]  # trains one member
    members: Callable[[Config], Mapping[str, Config]]  # by the name of each one's folder
    illustrate: Callable[[Config, Mapping[str, Member[Config]]], Sequence[Section]]

    def run(self, config: Config | None = None) -> Compared[Config]:
        """Trains or resumes each member in turn. One that diverges stops no other."""
        started, experiment = time.perf_counter(), self.experiment
        config = config or experiment.config()
        set_up_devices(config.platform)
        if not config.data:  # so that the whole comparison names the sample if it falls back
            config, _ = experiment.load_or_fall_back(config)
        planned, members = self.members(config), {}
        folder = RunFolder.for_run(config.workdir, experiment.name)
        with folder.writing():
            self._check_same(folder, config)
            if not folder.members():
                folder.write_config(experiment.name, config)
            try:
                for number, (name, settings) in enumerate(planned.items(), 1):
                    notify(f"\n{name} ({number} of {len(planned)})")
                    members[name] = self._train(settings, folder.path / name)
            except (KeyboardInterrupt, SystemExit):
                notify(f"To resume the whole comparison, give --workdir={folder.path} instead.")
                raise
            # Only now, since a member may refuse to go on with these settings.
            folder.write_config(experiment.name, config)
            sections = self.illustrate(config, members)
            result = _result(experiment, config, members, time.perf_counter() - started)
            title = f"{experiment.name} on {short_name(result['data'])}"
            settings_used = settings_section(config, "Each run's folder has its own report.")
            folder.write(REPORT, page.render(title, [*sections, settings_used]))
            folder.write_json(RESULT, result)
        print(f"{experiment.name}: done. See {folder.path / REPORT}")
        return Compared(folder.path, config, result, members)

    def _train(self, config: Config, path: Path) -> Member[Config]:
        try:
            run = self.experiment.run(dataclasses.replace(config, workdir=str(path)))
        except DivergedError as error:
            notify(str(error).splitlines()[0])
            run = None
        return Member(config, RunFolder(path).read_metrics(), run)

    def _check_same(self, folder: RunFolder, config: Config) -> None:
        if folder.has(DATA):
            raise UserError(f"{folder.path} is one run. Give --workdir the comparison's folder.")
        if folder.members():
            check_same_settings(folder, self.experiment.read_config(folder.path / CONFIG), config)


def _result(
    experiment: Experiment[Config],
    config: Config,
    members: Mapping[str, Member[Config]],
    seconds: float,
) -> dict[str, Any]:
    """Shaped as a single run's, with each member's scores under its name; null if it diverged."""
    results = {name: member.run and member.run.result for name, member in members.items()}
    finished = [result for result in results.values() if result]
    spent = {key: sum(r["seconds"][key] for r in finished) for key in ("total", "compile", "train")}
    spent["total"] = max(spent["total"], seconds)  # members may have finished in another process
    return {
        "experiment": experiment.name,
        "data": config.data or experiment.default_data,
        "seed": config.seed,
        **{
            part: {
                "examples": finished[0][part].get("examples", 0) if finished else 0,
                **{name: result and result[part] for name, result in results.items()},
            }
            for part in ("valid", "test")
        },
        "train": {name: m.run and m.history[-1]["train"] for name, m in members.items()},
        **{key: finished[0][key] for key in ("devices", "versions") if finished},
        "data_sha256": {name: result and result["data_sha256"] for name, result in results.items()},
        "seconds": {key: round(value, 3) for key, value in spent.items()},
    }
