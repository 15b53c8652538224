import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.parameter_files import settings_for

VALUES = "{ros__parameters: {cameras: [a, b], a: {max_rate: 5}}}"


@pytest.mark.parametrize(
    ("text", "applies"),
    [
        (f"/**: {VALUES}", True),
        (f"/car/segmentation: {VALUES}", True),
        (f"car: {{segmentation: {VALUES}}}", True),
        (f"/**/segmentation: {VALUES}", True),
        (f"/*/segmentation: {VALUES}", True),
        (f"/**: {VALUES}\n/**: {{ros__parameters: {{}}}}", True),
        (f"segmentation: {VALUES}", False),
        (f"/*: {VALUES}", False),
        (f"/car/segmentation_node: {VALUES}", False),
        ("", False),
    ],
)
def test_a_node_gets_the_sections_that_ros_gives_it(tmp_path, text, applies):
    (path := tmp_path / "mine.yaml").write_text(text)
    expected = {"cameras": ["a", "b"], "a.max_rate": ["5"]} if applies else {}
    assert settings_for("/car/segmentation", path) == expected


def test_a_parameter_set_twice_is_refused(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("/**: {ros__parameters: {device: a, device: b}}")
    with pytest.raises(SettingError, match="sets device twice"):
        settings_for("/segmentation", path)
