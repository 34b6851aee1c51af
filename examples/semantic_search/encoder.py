"""A BERT sentence encoder whose Linear layers run through quant_matmul. Attention and normalisation use NumPy."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyopencl.array as cla
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import clprim

Floats: TypeAlias = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
LENGTH_FILE, POOLING_FILE = "sentence_bert_config.json", "1_Pooling/config.json"
BATCH_TOKENS = 4096


class ModelError(Exception):
    """The model cannot be found, or is not one that this encoder runs."""


def model_folder(name: str) -> Path:
    """`name` is a folder, or a model on the Hugging Face Hub, which is downloaded once."""
    folder = Path(name)
    if not folder.is_dir():
        try:
            folder = Path(snapshot_download(name, allow_patterns=[*REQUIRED_FILES, LENGTH_FILE, POOLING_FILE]))
        except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
            raise ModelError(f"{name} is not a folder, and could not be downloaded: {error}") from error
    if missing := [file for file in REQUIRED_FILES if not (folder / file).is_file()]:
        raise ModelError(f"{name} lacks {', '.join(missing)}")
    return folder


def read_settings(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for file in ("config.json", LENGTH_FILE, POOLING_FILE):
        if (folder / file).is_file():
            settings |= json.loads((folder / file).read_text(encoding="utf-8"))
    supported = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "position_embedding_type": "absolute",
        "pooling_mode_mean_tokens": True,
    }
    for key, value in supported.items():
        if settings.get(key, value) != value:
            raise ModelError(f"the model's {key} is {settings[key]!r}, but only {value!r} is supported")
    return settings


def load_tokenizer(path: Path, max_tokens: int) -> Any:
    """With no padding. The settings go in through the JSON, which every version of tokenizers reads alike."""
    description = json.loads(path.read_text(encoding="utf-8"))
    description["padding"] = None
    description["truncation"] = {"max_length": max_tokens, "strategy": "LongestFirst", "stride": 0}
    tokenizer = Tokenizer.from_str(json.dumps(description))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # A step that version 1 added.


@dataclass(frozen=True)
class Linear:
    weights: clprim.QuantWeights
    bias: cla.Array


@dataclass(frozen=True)
class Norm:
    gain: Floats
    bias: Floats
    epsilon: float

    def __call__(self, x: Floats) -> Floats:
        result: Floats = x - x.mean(axis=-1, keepdims=True)
        result *= self.gain / np.sqrt(np.square(result).mean(axis=-1, keepdims=True) + self.epsilon)
        return result + self.bias


@dataclass(frozen=True)
class Layer:
    query_key_value: Linear
    mix: Linear
    attention_norm: Norm
    up: Linear
    down: Linear
    output_norm: Norm


def attend(query_key_value: Floats, heads: int) -> Floats:
    """Self-attention within one sentence."""
    tokens = len(query_key_value)
    query, key, value = query_key_value.reshape(tokens, 3, heads, -1).transpose(1, 2, 0, 3)
    scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed: Floats = shares / shares.sum(axis=-1, keepdims=True) @ value
    return mixed.swapaxes(0, 1).reshape(tokens, -1)


class Encoder:
    def __init__(self, workspace: clprim.Workspace, model: str = DEFAULT_MODEL, bits: int = 8) -> None:
        self._ws = workspace
        folder = model_folder(model)
        try:
            settings = read_settings(folder)
            self._heads = settings["num_attention_heads"]
            max_tokens = settings.get("max_seq_length") or settings["max_position_embeddings"]
            self._tokenizer = load_tokenizer(folder / "tokenizer.json", max_tokens)
            self._load(load_file(folder / "model.safetensors"), settings, bits)
        except (ModelError, clprim.Error):
            raise
        except Exception as error:  # tokenizers raises a bare Exception for a damaged file.
            raise ModelError(f"{model} cannot be read as a BERT model: {error!r}") from error

    def _load(self, stored: dict[str, NDArray[Any]], settings: dict[str, Any], bits: int) -> None:
        tensors = {name.removeprefix("bert."): tensor.astype(np.float32, copy=False) for name, tensor in stored.items()}

        def linear(*names: str) -> Linear:
            """Several names are layers that share their input, stacked into one."""
            weights, bias = (
                np.concatenate([tensors[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")
            )
            return Linear(self._ws.make_weights(clprim.quantize(weights, bits, group_size=32)), self._upload(bias))

        def norm(name: str) -> Norm:
            return Norm(
                tensors[f"{name}.LayerNorm.weight"], tensors[f"{name}.LayerNorm.bias"], settings["layer_norm_eps"]
            )

        self._words = tensors["embeddings.word_embeddings.weight"]
        self._positions = (
            tensors["embeddings.position_embeddings.weight"] + tensors["embeddings.token_type_embeddings.weight"][0]
        )
        self._embedding_norm = norm("embeddings")
        self._layers = [
            Layer(
                linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"encoder.layer.{index}" for index in range(settings["num_hidden_layers"]))
        ]

    def _upload(self, values: Floats) -> cla.Array:
        return cla.to_device(self._ws.queue, values)

    def _run_layer(self, layer: Layer, hidden: Floats, boundaries: NDArray[np.intp]) -> Floats:
        matmul = self._ws.quant_matmul
        x = self._upload(hidden)
        projected = matmul(x, layer.query_key_value.weights, bias=layer.query_key_value.bias).get()
        attended = np.concatenate([attend(sentence, self._heads) for sentence in np.split(projected, boundaries)])
        mixed = matmul(self._upload(attended), layer.mix.weights, bias=layer.mix.bias, addend=x)

        x = self._upload(layer.attention_norm(mixed.get()))
        wide = matmul(x, layer.up.weights, bias=layer.up.bias, activation="gelu")
        return layer.output_norm(matmul(wide, layer.down.weights, bias=layer.down.bias, addend=x).get())

    def _run_batch(self, sentences: list[list[int]]) -> Floats:
        """The sentences' tokens are stacked end to end, so there is no padding to compute or mask."""
        boundaries = np.cumsum([len(ids) for ids in sentences[:-1]], dtype=np.intp)
        hidden = self._embedding_norm(
            np.concatenate([self._words[ids] + self._positions[: len(ids)] for ids in sentences])
        )
        for layer in self._layers:
            hidden = self._run_layer(layer, hidden, boundaries)
        means: Floats = np.stack([sentence.mean(axis=0) for sentence in np.split(hidden, boundaries)])
        means /= np.linalg.norm(means, axis=-1, keepdims=True)
        return means

    def batches(self, texts: Sequence[str]) -> Iterator[Floats]:
        """The texts' embeddings as unit vectors, in order, a batch at a time."""
        batch: list[list[int]] = []
        tokens = 0
        for number, text in enumerate(texts, 1):
            batch.append(list(self._tokenizer.encode(text).ids))
            tokens += len(batch[-1])
            if tokens >= BATCH_TOKENS or number == len(texts):
                yield self._run_batch(batch)
                batch, tokens = [], 0

    def encode(self, texts: Sequence[str]) -> Floats:
        return np.concatenate(list(self.batches(texts)))
