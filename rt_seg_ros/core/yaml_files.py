"""The YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from rt_seg_ros.core.errors import SettingError, one_line
from rt_seg_ros.core.limits import MAX_NESTING, MAX_YAML_BYTES, MAX_YAML_VALUES


def read_mapping(path: Path, *, as_text: bool = False) -> dict[Any, Any]:
    """`as_text` leaves every key and value a string."""
    with path.open("rb") as file:
        text = file.read(MAX_YAML_BYTES + 1)
    if len(text) > MAX_YAML_BYTES:
        raise SettingError(f"{path} is over {MAX_YAML_BYTES >> 20} MiB; give a smaller YAML file")
    try:
        values = yaml.load(text, _TextLoader if as_text else _TypedLoader)
    except SettingError as error:
        raise SettingError(f"{path} {error}") from error
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date such as 2024-13-01
        raise SettingError(f"{path} is not valid YAML: {one_line(error)}") from error
    if not isinstance(values, dict):
        raise SettingError(f"{path} holds no `key: value` lines; put a space after each colon")
    return values


class _Strict:
    """PyYAML keeps the last of two equal keys, and lets a few aliases stand for billions."""

    _depth = _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        before, self._depth = self._values, self._depth + 1
        if self._depth > MAX_NESTING:
            raise SettingError(f"is nested more than {MAX_NESTING} deep; flatten it")
        is_alias = self.check_event(yaml.AliasEvent)  # type: ignore[attr-defined]
        node: Any = super().compose_node(parent, index)  # type: ignore[misc]
        if is_alias:  # one inside its own anchor finds no count yet, and has no end
            self._values += getattr(node, "values", MAX_YAML_VALUES)
        else:
            self._values += 1 + len(node.value) // 64  # long texts count as several
            node.values = self._values - before
        if self._values > MAX_YAML_VALUES:
            raise SettingError(f"has over {MAX_YAML_VALUES} values, aliases included; use fewer")
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)  # type: ignore[misc]
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise SettingError(
                    f"has the key {key.value!r} twice, in lines {lines[key.value]} and {line}; "
                    "keep one"
                )
            lines[key.value] = line
        return node


class _TextLoader(_Strict, yaml.BaseLoader):
    pass


class _TypedLoader(_Strict, yaml.SafeLoader):
    def _number_or_name(self, node: Any) -> int | str:
        """YAML would make 83 of a frame named 000123. A field for numbers still reads the text."""
        number = self.construct_yaml_int(node)
        return number if str(number) == node.value else node.value


_TypedLoader.add_constructor("tag:yaml.org,2002:int", _TypedLoader._number_or_name)
