"""Small hand-made graphs, which stand in for other people's networks."""

import pytest
import yaml

onnx = pytest.importorskip("onnx")


def network(folder, graph, about):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}')
    onnx.save(model, folder / "net.onnx")
    if about:
        (folder / "net.yaml").write_text(yaml.safe_dump(about))
    return folder / "net.onnx"
