"""SHA-256 digests that identify weights, in reports and in the keys of caches."""

import hashlib
import re
from pathlib import Path

from rt_seg_ros.weights.card import OnnxWeights, Weights

# How protobuf writes the `location` of a tensor's external data, up to the name's length. Reading
# it so needs no `onnx` package, which the node lacks, and finds it in nested graphs too.
_LOCATION = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")
_MODEL_FILES = (".json", ".safetensors", ".bin")


def weights_hash(weights: Weights) -> str:
    """Of all that decides a mask: every tensor, and the card."""
    digest = hashlib.sha256(repr(weights.card).encode())
    if isinstance(weights, OnnxWeights):
        network = weights.onnx
        values = {value: each and each.id for value, each in network.label_set.meanings.items()}
        digest.update(f"{file_hash(network.path)}{network.input}{network.output}{values}".encode())
        return digest.hexdigest()
    import torch

    for key, tensor in weights.network.state_dict().items():
        digest.update(key.encode())
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def file_hash(path: Path) -> str:
    """As `sha256sum` gives it, of the file and its external data, or of a folder's model files."""
    digest, files = hashlib.sha256(), [path]
    if path.is_dir():
        files = sorted(each for each in path.iterdir() if each.suffix in _MODEL_FILES)
    elif path.suffix.lower() == ".onnx":
        files += filter(Path.is_file, map(path.parent.joinpath, _external_files(path.read_bytes())))
    for each in files:
        with each.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _external_files(graph: bytes) -> list[str]:
    names = set()
    for found in _LOCATION.finditer(graph):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        names.add(graph[found.end() : found.end() + length].decode(errors="surrogateescape"))
    return sorted(names)
