"""Finding a sentence model's files, in a folder or on Hugging Face, and naming their revision."""

import hashlib
import json
from pathlib import Path
from typing import Any

from combinator.plugin import SpecError
from combinator_encode.bert import is_plain_bert

SETTINGS = (
    *("config.json", "config_sentence_transformers.json", "modules.json"),
    *("sentence_bert_config.json", "tokenizer.json", "1_Pooling/config.json"),
)
BERT_WEIGHTS, ONNX_FILES = "model.safetensors", ("onnx/model.onnx", "model.onnx")
OF_A_FOLDER = "sha256:"


def settings_in(folder: Path, name: str) -> Any:
    """Empty if the model has no such file."""
    path = folder / name
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def network_in(folder: Path) -> Path | None:
    """BERT's own weights, or else an ONNX file of any model."""
    names = (BERT_WEIGHTS,) * is_plain_bert(settings_in(folder, "config.json")) + ONNX_FILES
    return next((folder / name for name in names if (folder / name).is_file()), None)


def locate(name: str, revision: str | None) -> tuple[Path, str]:
    """The model's folder and revision. With no `revision`, a folder comes before the hub."""
    is_folder = revision.startswith(OF_A_FOLDER) if revision else Path(name).is_dir()
    folder = Path(name) if is_folder else _downloaded(name, revision)
    if (network := network_in(folder)) is None or not (folder / "tokenizer.json").is_file():
        raise SpecError(
            f'"{name}" holds no sentence model that can be read. It needs tokenizer.json, and '
            f"either {ONNX_FILES[0]} or the {BERT_WEIGHTS} of a BERT.",
            "embed",
        )
    if not is_folder:
        return folder, folder.name
    digest = hashlib.sha256()
    for path in filter(Path.is_file, (network, *(folder / own for own in SETTINGS))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if revision not in (None, found := OF_A_FOLDER + digest.hexdigest()):
        raise SpecError(
            f'the files in "{name}" are not those of the fit. Put those back, or fit again.',
            "embed",
        )
    return folder, found


def _downloaded(name: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    if revision:  # a revision never changes, so one that is in the cache needs no connection
        cached = hub.try_to_load_from_cache(name, "tokenizer.json", revision=revision)
        if isinstance(cached, str) and network_in(Path(cached).parent):
            return Path(cached).parent
    try:
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=[*SETTINGS]))
        is_bert = is_plain_bert(settings_in(folder, "config.json"))
        for network in (BERT_WEIGHTS,) * is_bert + ONNX_FILES:
            if network_in(folder) is None:  # a large ONNX file keeps its weights beside it
                hub.snapshot_download(name, revision=folder.name, allow_patterns=f"{network}*")
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise SpecError(
            f'"{name}" is no folder, and cannot be fetched from Hugging Face: {reason}', "embed"
        ) from error
    return folder
