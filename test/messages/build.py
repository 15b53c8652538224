"""Builds the message packages that the ROS wheels lack into this virtual environment.

Each folder here states the fields of the few messages that the nodes use. It needs gcc and g++.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import rosidl_generator_c
import rosidl_generator_py
import rosidl_generator_type_description
import rosidl_typesupport_c
import rosidl_typesupport_fastrtps_c
import rosidl_typesupport_introspection_c
from rosidl_adapter import convert_to_idl

PREFIX = Path(sys.prefix)
DEPENDENCIES = ("builtin_interfaces", "geometry_msgs", "std_msgs")
BACK_ENDS = ("rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c")
GENERATORS = {
    "rosidl_generator_type_description": rosidl_generator_type_description.generate_type_hash,
    "rosidl_generator_c": rosidl_generator_c.generate_c,
    "rosidl_typesupport_c": partial(rosidl_typesupport_c.generate_c, type_supports=BACK_ENDS),
    BACK_ENDS[0]: rosidl_typesupport_fastrtps_c.generate_typesupport_fastrtps_c,
    BACK_ENDS[1]: rosidl_typesupport_introspection_c.generate_c,
    "rosidl_generator_py": partial(
        rosidl_generator_py.generate_py, typesupport_impls=["rosidl_typesupport_c"]
    ),
}


def generate(package, out):
    """As CMake would; the wheels' `rosidl` command does not run."""
    messages = [path.relative_to(package) for path in package.glob("msg/*.msg")]
    idls = [convert_to_idl(package, package.name, each, out).relative_to(out) for each in messages]
    arguments = {
        "package_name": package.name,
        "output_dir": str(out),
        "idl_tuples": [f"{out}:{idl}" for idl in idls],
        "type_description_tuples": [f"{idl}:{out / idl.with_suffix('.json')}" for idl in idls],
        "ros_interface_files": [str(package / each) for each in messages],
        "include_paths": [f"{each}:{PREFIX / 'share' / each}" for each in DEPENDENCIES],
        "target_dependencies": [],
    }
    for name, generator in GENERATORS.items():
        templates, file = PREFIX / "share" / name / "resource", out.parent / "arguments.json"
        file.write_text(json.dumps(arguments | {"template_dir": str(templates)}))
        generator(str(file))
        for header in templates.glob("*.h.in"):
            text = header.read_text().replace("@PROJECT_NAME@", package.name)
            text = text.replace("@PROJECT_NAME_UPPER@", package.name.upper())
            (out / "msg" / header.stem).write_text(text)


def compile_into(module):
    """One library holds the Python module and every type support."""
    sources = [path for path in module.parent.rglob("*") if path.suffix in (".c", ".cpp")]
    includes = [module.parents[1], PREFIX / "include", *(PREFIX / "include").iterdir()]
    includes += [np.get_include(), sysconfig.get_path("include")]
    libraries = [path for each in DEPENDENCIES for path in PREFIX.glob(f"lib/lib{each}__*.so")]
    libraries += [*PREFIX.glob("lib/librosidl_*_c.so"), PREFIX / "lib/libfastcdr.so"]
    options = ["-shared", "-fPIC", "-w", *(f"-I{each}" for each in includes)]
    subprocess.run(["gcc", *options, *sources, *libraries, "-lstdc++", "-o", module], check=True)


def build(package):
    name, module = package.name, f"{package.name}_s__rosidl_typesupport_c.so"
    installed = Path(sysconfig.get_path("platlib")) / name
    with tempfile.TemporaryDirectory() as folder:
        generate(package, generated := Path(folder) / name)
        compile_into(generated / module)
        (generated / "__init__.py").touch()
        shutil.copytree(generated, installed)
    for each in BACK_ENDS:  # ROS loads them by these names
        (link := PREFIX / "lib" / f"lib{name}__{each}.so").unlink(missing_ok=True)
        link.symlink_to(installed / module)


if __name__ == "__main__":
    here = Path(sys.path.pop(0))  # or these folders would pass for the packages
    for messages in sorted(here.glob("*/msg")):
        if not find_spec(messages.parent.name):
            build(messages.parent.resolve())
