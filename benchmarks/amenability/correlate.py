"""Measure how well the amenability score ranks contracts by the share of properties that Proviso decides.

    npm install --ignore-scripts --legacy-peer-deps --prefix benchmarks/amenability
    PROVISO=target/release/proviso python benchmarks/amenability/correlate.py RESULTS_FOLDER

Each contract's two reports are kept in the folder, so an interrupted measurement resumes.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import correlation, fmean
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
PROVISO = os.path.abspath(os.environ.get("PROVISO", "target/release/proviso"))
LIMITS = ["--timeout", "10", "--time-budget", "60", "--no-run-check"]
MAX_SECONDS = 120

Weights = dict[str, float]


class Sample(NamedTuple):
    package: str
    name: str
    signals: dict[str, float]
    weights: Weights
    decided: int
    properties: int

    @property
    def share(self) -> float:
        """A run that stated no property, or had to be stopped, decided nothing."""
        return self.decided / self.properties if self.properties else 0.0

    def score(self, weights: Weights) -> float:
        return round(sum(weight * self.signals[name] for name, weight in weights.items()) / sum(weights.values()), 4)


def report(saved: Path, *arguments: str) -> Any:
    if not saved.exists():
        try:
            answer = subprocess.run([PROVISO, *arguments, "--json"], capture_output=True, timeout=MAX_SECONDS).stdout
        except subprocess.TimeoutExpired:
            answer = b'{"results": [], "stopped": true}'
        saved.write_bytes(answer)
    return json.loads(saved.read_bytes())


def samples(folder: Path) -> Iterator[Sample]:
    lines = [line.split() for line in (HERE / "contracts.txt").read_text().splitlines() if not line.startswith("#")]
    for package, name in ((package, name) for package, *names in lines for name in names):
        root = HERE / "node_modules" / package
        # The shallowest file of that name, since some packages hold variants further down.
        source = min(root.rglob(f"{name}.sol"), key=lambda path: len(path.parts)).relative_to(root)
        project = [str(root), "--source", str(source)]
        stem = f"{package.replace('/', '-')}-{name}"
        scored = report(folder / f"{stem}.score.json", "amenability", *project, "--contract", name)
        with tempfile.TemporaryDirectory() as output:
            run = report(folder / f"{stem}.run.json", "run", *project, "--include", name, "--output", output, *LIMITS)
        if error := scored.get("detail") or scored.get("error") or run.get("error"):
            print(f"left out {package} {name}: {error.splitlines()[0]}", flush=True)
            continue
        properties = {result["property"] for result in run["results"]}
        undecided = {result["property"] for result in run["results"] if result["verdict"] == "abstain"}
        signals = scored["static"]["sub_scores"]
        scores, weights = ({signal: signals[signal][key] for signal in signals} for key in ("score", "weight"))
        sample = Sample(package, name, scores, weights, len(properties - undecided), len(properties))
        print(f"{sample.score(weights):.4f}  {sample.decided:3} of {sample.properties:3}  {package} {name}", flush=True)
        yield sample


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def spearman(pairs: Sequence[tuple[float, float]]) -> float:
    xs, ys = (ranks(values) for values in zip(*pairs, strict=True))
    return correlation(xs, ys) if len(set(xs)) > 1 and len(set(ys)) > 1 else 0.0


def summary(title: str, pairs: Sequence[tuple[float, float]]) -> None:
    generator = random.Random(0)
    resampled = sorted(spearman(generator.choices(pairs, k=len(pairs))) for _ in range(1000))
    print(f"{title}: {spearman(pairs):.2f} on {len(pairs)} (95% from {resampled[25]:.2f} to {resampled[974]:.2f})")


def fit(training: Sequence[Sample]) -> Weights:
    """Ridge regression of the share on the signals, with no negative weight, by coordinate descent."""
    names = list(training[0].signals)
    columns = {name: centred([sample.signals[name] for sample in training]) for name in names}
    residuals = centred([sample.share for sample in training])
    weights = dict.fromkeys(names, 0.0)
    for name in names * 100:
        column, old = columns[name], weights[name]
        pull = sum(x * (residual + old * x) for x, residual in zip(column, residuals, strict=True))
        weights[name] = max(0.0, pull / (sum(x * x for x in column) + 0.1))
        residuals = [residual - (weights[name] - old) * x for x, residual in zip(column, residuals, strict=True)]
    return weights if any(weights.values()) else training[0].weights


def centred(values: Sequence[float]) -> list[float]:
    return [value - fmean(values) for value in values]


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    measured = list(samples(folder))
    summary("Default weights", [(it.score(it.weights), it.share) for it in measured])
    summary("The same, with a property", [(it.score(it.weights), it.share) for it in measured if it.properties])
    held_out = [(it.score(fit([other for other in measured if other is not it])), it.share) for it in measured]
    summary("Fitted without the contract", held_out)
    apart = [(it.score(fit([other for other in measured if other.package != it.package])), it.share) for it in measured]
    summary("Fitted without its package", apart)
    print("Fitted to all:", {name: round(weight, 2) for name, weight in fit(measured).items()})


if __name__ == "__main__":
    main()
