"""A tag for each token and, if the data has them, an intent for each sentence."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from seqnets import ops
from seqnets.data import spans
from seqnets.data.ragged import PerToken
from seqnets.layers import Mode
from seqnets.ops.segments import segment_sum
from seqnets.tasks.reading import SentenceClassification
from seqnets.tasks.task import Batch, Mean, NamedAxis, dense_axes, readout_axes

FORBIDDEN = -1e4
SCORING = "exact spans, read as conlleval and seqeval's default mode read them"


@dataclasses.dataclass(frozen=True)
class Tagging(SentenceClassification):
    """The loss is for each token, with the intent's added in. A CRF gives well-formed spans."""

    def judge(
        self, reading: Any, batch: Batch, mode: Mode
    ) -> tuple[dict[str, Mean], dict[str, Any]]:
        segments, tags, slots = batch["segments"], batch["tags"], batch["present"].shape[1]
        real, best = segments > 0, reading.tags.argmax(-1)

        def surprise(tags: Array) -> Array:
            """Each sentence's negative log-probability."""
            if reading.chain:
                losses = ops.crf_loss(reading.chain, reading.tags, tags, segments)
            else:
                losses = optax.softmax_cross_entropy_with_integer_labels(reading.tags, tags)
            return segment_sum(losses, segments, slots)

        known = segment_sum(tags < 0, segments, slots) == 0
        tokens = (known * segment_sum(real, segments, slots)).sum(dtype=jnp.float32)
        metrics = {"loss": Mean((known * surprise(jnp.maximum(tags, 0))).sum(), tokens)}
        outputs: dict[str, Any] = {}
        if self.encoder.labels:
            own, outputs = super().judge(reading, batch, mode)
            metrics["loss"] = Mean(metrics["loss"].total + own["loss"].total, tokens)
            metrics["intent_accuracy"] = own["accuracy"]
        if mode.training:
            return metrics, {}
        if reading.chain:
            best = ops.viterbi(self._constrained(reading.chain), reading.tags, segments)
        metrics["accuracy"] = Mean((real & (best == tags)).sum(), real.sum())
        return metrics, outputs | {"best": PerToken(best), "probability": jnp.exp(-surprise(best))}

    def scores(self, sums: Mapping[str, Mean]) -> dict[str, Any]:
        """A set may have no intents, or no sentence whose tags training had, and so no loss."""
        return {"loss": None} | super().scores({name: x for name, x in sums.items() if x.weight})

    def corpus_scores(self, outputs: Batch) -> dict[str, Any]:
        if self.encoder.scheme == "plain":
            return {}
        total = spans.total(self.span_counts(outputs))
        scores = {name: float(getattr(total, name)) for name in ("f1", "precision", "recall")}
        return scores | {"scoring": SCORING}

    def span_counts(self, outputs: Batch) -> dict[str, spans.Counts]:
        predicted = outputs["best"].described(np.array(self.encoder.tags, object))
        return spans.count_spans(*(map(np.ndarray.tolist, x) for x in (outputs["gold"], predicted)))

    def headline(self) -> str:
        return "accuracy" if self.encoder.scheme == "plain" else "f1"

    def shortfall(self, scores: Mapping[str, Any]) -> float:
        """The loss breaks ties, which small sets have many of."""
        return 1e-6 * (scores["loss"] or 0) - scores[self.headline()]

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        records = [
            {
                "tokens": tokens.tolist(),
                "prediction": self.encoder.written(best),
                "probability": round(min(float(share), 1.0), 6),
            }
            for tokens, best, share in zip(
                *(outputs[x] for x in ("tokens", "best", "probability")), strict=True
            )
        ]
        intents = super().decode(outputs) if self.encoder.labels else []
        for record, intent in zip(records, intents, strict=False):
            record |= {"intent": intent["prediction"], "intent_probability": intent["probability"]}
        return records

    def named_axes(self) -> list[NamedAxis]:
        tags, stack = self.encoder.tags, getattr(self.model.encoder, "stack", None)
        chain = [("transitions", 0), ("transitions", 1), ("first", 0), ("last", 0)]
        return [
            *super().named_axes(),
            *dense_axes("tagger", tags),
            *(NamedAxis(f"chain/{name}", axis, tags) for name, axis in chain),
            *(readout_axes("encoder/rnn", stack, tags) if isinstance(stack, ops.Stack) else ()),
        ]

    def _constrained(self, chain: ops.Chain) -> ops.Chain:
        """I-X may follow only B-X or I-X."""
        if self.encoder.scheme == "plain":
            return chain
        tags = self.encoder.tags
        opens = np.array([tag[0] != "I" for tag in tags])
        kinds = np.array([None if tag == "O" else tag[1:] for tag in tags], object)
        allowed = opens[None] | (kinds[:, None] == kinds[None])
        return chain._replace(
            transitions=jnp.where(allowed, chain.transitions, FORBIDDEN),
            first=jnp.where(opens, chain.first, FORBIDDEN),
        )
