"""The ctypes side of the C interface."""

from __future__ import annotations

from metricgen import abi
from metricgen.targets.common import environment

_PLAIN = {"int": "c_int", "int32_t": "c_int32", "int64_t": "c_int64", "double": "c_double"}
_PLAIN |= {"const char*": "c_char_p", "void": "None"}
_PACKED = {"int32_t": "i", "int64_t": "q", "double": "d"}
#: For each type of parameter that is not passed as it is: its annotation and its conversion.
_CONVERTED = {"const char*": ("str", "{}.encode()"), "const mxm_value*": ("object", "encode({})")}
_ANNOTATIONS = {"int64_t": "int", "double": "float"}


def files() -> dict[str, str]:
    """Unformatted source, by path in the package."""
    interface = abi.interface()

    def packed(field: abi.Variable) -> str:
        return f"{interface.constants.get(field.length, '')}{_PACKED.get(field.type, 'P')}"

    context = {
        "abi": interface,
        "ctype": lambda name: _PLAIN.get(name, "c_void_p"),
        "packed": packed,
        "annotation": _annotation,
        "argument": lambda p: _CONVERTED.get(p.type, ("", "{}"))[1].format(p.name),
    }
    names = {"_abi.py": "abi.py.j2", "_calls.py": "calls.py.j2"}
    env = environment("python")
    return {path: env.get_template(template).render(context) for path, template in names.items()}


def _annotation(parameter: abi.Variable) -> str:
    if parameter.type in _CONVERTED:
        return _CONVERTED[parameter.type][0]
    return _ANNOTATIONS.get(parameter.type, "Any")
