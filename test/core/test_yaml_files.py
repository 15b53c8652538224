import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.yaml_files import read_mapping

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
REFUSED = {
    "steps: 1\nseed: 2\nsteps: 3": "has the key 'steps' twice, in lines 1 and 3",
    "classes:\n- {name: a, 'name': b}": "has the key 'name' twice",
    ALIASES: "over 50000 values",
    "a: &a [*a]": "over 50000 values",
    "a: " + "[" * 500 + "]" * 500: "nested more than 32 deep",
    "a: 1\n" + "#" * 2**20: "over 1 MiB",
    "a: [": "not valid YAML",
    "a:1": "put a space after each colon",
}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("text", REFUSED, ids=range(len(REFUSED)))
def test_malformed_files_are_refused_by_name(text, as_text, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SettingError, match=rf"mine\.yaml .*{REFUSED[text]}"):
        read_mapping(tmp_path / "mine.yaml", as_text=as_text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_aliases_and_merges_work_in_files_as_editors_save_them(encoding, tmp_path):
    (tmp_path / "a").write_bytes("a: &a {x: é, y: 2}\r\nb: {<<: *a, y: 3}\r\n".encode(encoding))
    assert read_mapping(tmp_path / "a") == {"a": {"x": "é", "y": 2}, "b": {"x": "é", "y": 3}}
