"""A model in the layout of sentence-transformers, run without that library."""

import functools
import importlib.util
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from combinator.plugin import Array, Ints, SpecError
from combinator_encode.bert import Bert
from combinator_encode.sentence_files import BERT_WEIGHTS, locate, network_in, settings_in

LIBRARIES = ("huggingface_hub", "onnxruntime", "safetensors", "tokenizers")
REMEMBERED_TEXTS = 100_000
MOST_TOKENS = 512
# Some dimensions hold only rounding noise, which a learner would scale up.
DECIMALS = 6

# By the name that a model's settings give it, in the order in which several are joined.
_POOLINGS: dict[tuple[str, str], Callable[[Array], Any]] = {
    ("cls", "cls_token"): lambda states: states[0],
    ("max", "max_tokens"): lambda states: states.max(axis=0),
    ("mean", "mean_tokens"): lambda states: states.mean(axis=0),
    ("mean_sqrt_len_tokens",) * 2: lambda states: states.sum(axis=0) / len(states) ** 0.5,
    ("weightedmean", "weightedmean_tokens"): lambda states: np.average(
        states, axis=0, weights=np.arange(1, len(states) + 1)
    ),
    ("lasttoken",) * 2: lambda states: states[-1],
}
_OPENING = threading.Lock()


class SentenceModel:
    """Each text is read alone, so its vector never depends on the rows that come with it."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        steps = {step["type"].rpartition(".")[2] for step in settings_in(folder, "modules.json")}
        pooling = settings_in(folder, "1_Pooling/config.json") or {"pooling_mode": "mean"}
        prompts = settings_in(folder, "config_sentence_transformers.json")
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
        unserved = steps - {"Transformer", "Pooling", "Normalize"}
        if self._prompt and not pooling.get("include_prompt", True):
            unserved.add("pooling without the prompt")
        if unserved:
            problem = f"this model needs {', '.join(sorted(unserved))}, which is not served."
            raise SpecError(f"{problem} Choose another.", "embed")
        modes = np.atleast_1d(pooling.get("pooling_mode", [])).tolist()
        self._poolings = [
            pool
            for (mode, flag), pool in _POOLINGS.items()
            if mode in modes or pooling.get(f"pooling_mode_{flag}")
        ]
        self._normalises = "Normalize" in steps
        config, reading = (
            settings_in(folder, name) for name in ("config.json", "sentence_bert_config.json")
        )
        self._lowers = reading.get("do_lower_case", False)
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        longest = min(MOST_TOKENS, config.get("max_position_embeddings", MOST_TOKENS))
        tokenizer.truncation = Truncation(reading.get("max_seq_length") or longest)
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._network = _network(network_in(folder), config)
        self.vector = functools.lru_cache(REMEMBERED_TEXTS)(self._read)

    def _read(self, text: str) -> Array:
        text = (self._prompt + text).strip().encode(errors="replace").decode()
        tokens = self._tokenizer.encode(text.lower() if self._lowers else text).ids
        states = self._network(np.array(tokens, np.int64))
        vector = np.concatenate([pool(states) for pool in self._poolings])
        if self._normalises:
            vector /= max(float(np.linalg.norm(vector)), 1e-12)
        return vector.round(DECIMALS).astype(np.float32)


def revision_of(name: str) -> str:
    """The revision that a new fit gets. This is what downloads a model."""
    _check_libraries()
    return locate(name, None)[1]


def sentence_model(name: str, revision: str) -> SentenceModel:
    """One for the whole process, so that all folds and members share what it has read."""
    with _OPENING:
        return _opened(name, revision)


@functools.lru_cache(2)
def _opened(name: str, revision: str) -> SentenceModel:
    _check_libraries()
    return SentenceModel(locate(name, revision)[0])


def _check_libraries() -> None:
    if absent := [name for name in LIBRARIES if importlib.util.find_spec(name) is None]:
        advice = 'Install it with: pip install "combinator-ml[embed]"'
        raise SpecError(f"{absent[0]} is not installed. {advice}", "embed")


def _network(path: Any, config: dict[str, Any]) -> Callable[[Ints], Array]:
    if path.name == BERT_WEIGHTS:
        from safetensors.numpy import load_file

        weights = load_file(path).items()
        return Bert(config, {k.removeprefix("bert."): w.astype(np.float32) for k, w in weights})
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    wanted = [own.name for own in session.get_inputs()]

    def run(tokens: Ints) -> Array:
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(len(tokens), dtype=tokens.dtype),
        }
        return np.asarray(session.run(None, {name: inputs[name][None] for name in wanted})[0][0])

    return run
