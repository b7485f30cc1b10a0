"""The forward pass of BERT (Devlin et al. 2019), so that its weights need no PyTorch."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from scipy.special import erf, softmax

from combinator.plugin import Array, Ints


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return bool(
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


@attrs.frozen(eq=False)
class Bert:
    """config, weights : as a model's `config.json` and `model.safetensors` hold them."""

    config: Mapping[str, Any]
    weights: Mapping[str, Array]

    def __call__(self, tokens: Ints) -> Array:
        """(tokens, width) the last layer's states for one text."""
        words, places, types = (
            self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = words[tokens] + places[: len(tokens)] + types[0]
        states = self._normalised(states, "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(states, f"{layer}.attention.self")
            states = self._added(states, attended, f"{layer}.attention.output")
            inner = self._linear(states, f"{layer}.intermediate.dense")
            inner *= (1 + erf(inner / math.sqrt(2))) / 2
            states = self._added(states, inner, f"{layer}.output")
        return states

    def _attention(self, states: Array, name: str) -> Array:
        by_head = len(states), self.config["num_attention_heads"], -1
        query, key, value = (
            self._linear(states, f"{name}.{part}").reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        shares = softmax(query @ key.mT / math.sqrt(key.shape[-1]), axis=-1)
        return np.asarray(shares @ value).swapaxes(0, 1).reshape(states.shape)

    def _added(self, states: Array, inner: Array, name: str) -> Array:
        return self._normalised(states + self._linear(inner, f"{name}.dense"), name)

    def _linear(self, states: Array, name: str) -> Array:
        product = (self.weights[f"{name}.weight"] @ states.T).T
        return np.asarray(product + self.weights[f"{name}.bias"])

    def _normalised(self, states: Array, name: str) -> Array:
        spread = np.sqrt(states.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        standard = (states - states.mean(axis=1, keepdims=True)) / spread
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(standard * gain + bias)
