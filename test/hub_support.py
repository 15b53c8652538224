"""Small models of transformers with random weights, saved as that library saves them."""

import json
import sys
from string import ascii_lowercase
from unittest.mock import patch

import pytest
import torch
from torch.nn import functional as F

transformers = pytest.importorskip("transformers")

STREET = ["sky", "road", "car", "dog", "person"]
_SWIN = {
    "embed_dim": 8,
    "depths": [1, 1, 1, 1],
    "num_heads": [1, 1, 1, 1],
    "window_size": 2,
    "out_features": ["stage1", "stage2", "stage3", "stage4"],
}
_QUERIES = {"hidden_dim": 32, "encoder_layers": 1, "decoder_layers": 2, "num_queries": 12}
_QUERIES |= {"num_attention_heads": 2, "dim_feedforward": 32, "encoder_feedforward_dim": 32}
_VIT = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "image_size": 64}
KINDS = {
    "Segformer": {
        "depths": [1, 1, 1, 1],
        "hidden_sizes": [8, 8, 8, 8],
        "num_attention_heads": [1, 1, 1, 1],
        "decoder_hidden_size": 16,
    },
    "Beit": _VIT | {"intermediate_size": 32, "out_indices": [1, 2, 3, 4]},
    "MobileViT": {
        "hidden_sizes": [8, 8, 8],
        "neck_hidden_sizes": [8] * 7,
        "aspp_out_channels": 16,
        "initializer_range": 0.25,
    },
    "Mask2Former": _QUERIES | {"feature_size": 32, "mask_feature_size": 32},
    "OneFormer": _QUERIES | {"conv_dim": 32, "mask_dim": 32, "text_encoder_n_ctx": 2},
    "Eomt": _VIT | {"num_queries": 12, "num_blocks": 1},
}


def small_model(kind, folder, names=STREET, image=None):
    """At random it finds one class everywhere. Fitted to a normalised `image`, it finds several."""
    options = KINDS[kind] | {"id2label": dict(enumerate(names))}
    if kind in ("Mask2Former", "OneFormer"):
        options["backbone_config"] = transformers.SwinConfig(**_SWIN)
    task = "Universal" if "num_queries" in options else "Semantic"
    model_class = getattr(transformers, f"{kind}For{task}Segmentation")
    torch.manual_seed(0)
    with patch.object(sys.modules[model_class.__module__], "requires_backends", create=True):
        model = model_class(getattr(transformers, f"{kind}Config")(**options)).eval()
    if image is not None:
        _fit(model, image, prompted=kind == "OneFormer")
    model.save_pretrained(folder)
    if kind == "OneFormer":
        _save_tokenizer(folder)
    return model


def _fit(model, image, *, prompted):
    """To five bands of brightness."""
    prompt = {"task_inputs": torch.full((1, 77), 10)} if prompted else {}
    optimiser = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(25):
        output = model(pixel_values=image, **prompt)
        if "logits" in output:
            logits = output.logits
        else:
            classes = output.class_queries_logits.softmax(-1)[..., :-1]
            masks = output.masks_queries_logits.sigmoid()
            logits = (torch.einsum("bqc,bqhw->bchw", classes, masks) + 1e-6).log()
        grey = F.adaptive_avg_pool2d(image.mean(1), logits.shape[2:])
        bands = torch.bucketize(grey, grey.quantile(torch.tensor([0.2, 0.4, 0.6, 0.8])))
        optimiser.zero_grad()
        F.cross_entropy(logits, bands).backward()
        optimiser.step()


def _save_tokenizer(folder):
    letters = [letter + end for letter in ascii_lowercase for end in ("", "</w>")]
    words = [*letters, "<|startoftext|>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
