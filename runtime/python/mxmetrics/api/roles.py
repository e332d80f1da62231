"""Which of the arrays that a metric is handed is its label, its weights or another input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..arrays.inputs import outputs

#: For each input, the name of its array or one for each output; or those names in the spec's order.
InputNames = Mapping[str, str | Sequence[str]] | Sequence[str]
#: The names of the arrays for an input, or for "weights".
Roles = dict[str, list[str]]
#: An array's side, 0 for labels and 1 for outputs, and its name.
Place = tuple[int, str]

_ARGUMENTS = {"label": "label_names", "pred": "output_names", "weights": "weight_names"}
_OWN_SIDE = {"label": 0, "pred": 1}


class Call(NamedTuple):
    """The arguments of one `update`."""

    labels: Any
    preds: Any
    weights: Any = None
    pad: int = 0
    inputs: Mapping[str, Any] = {}

    def make(self, metric: Any) -> None:
        """Passes no more than it must, as a subclass's `update` may take two arguments only."""
        is_whole = self.weights is None and not self.pad
        extras = {} if is_whole else {"weights": self.weights, "pad": self.pad}
        metric.update(self.labels, self.preds, **extras, **self.inputs)


def checked_names(argument: str, names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else _listed(argument, names)


def _listed(argument: str, names: Any) -> list[str]:
    is_list = hasattr(names, "__iter__") and not isinstance(names, str)
    listed = list(names) if is_list else [names]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} must be a list of names, not {names!r}")
    return listed


def checked_input_names(names: InputNames | None) -> InputNames | None:
    if not isinstance(names, Mapping):
        return checked_names("input_names", names)
    return {
        role: name if isinstance(name, str) else _listed(f"input_names[{role!r}]", name)
        for role, name in names.items()
    }


def roles_of(metric: Any) -> Roles:
    """Those that its own arguments name. MXNet's metrics name only labels and predictions."""
    given = {role: getattr(metric, argument, None) for role, argument in _ARGUMENTS.items()}
    found = {role: names for role, names in given.items() if names is not None}
    if not hasattr(metric, "_further"):
        return {role: names for role, names in found.items() if role in _OWN_SIDE}
    if not found.get("weights"):
        found.pop("weights", None)
    for role, names in _by_input(metric).items():
        if role in found:
            raise ValueError(f"{metric.name}: input_names and {_ARGUMENTS[role]} both name {role}")
        found[role] = [names] if isinstance(names, str) else list(names)
    return found


def _by_input(metric: Any) -> Mapping[str, str | Sequence[str]]:
    names = metric.input_names
    if not names:
        return {}
    inputs = (*(["label"] if metric._has_label else []), "pred", *metric._further)
    if not isinstance(names, Mapping):
        if len(names) not in (len(inputs), len(metric._further)):
            raise ValueError(
                f"{metric.name}: input_names has {len(names)} name(s); give one for each of "
                f"{list(inputs)}, or for each after pred, or a dict"
            )
        return dict(zip(inputs[-len(names) :], names, strict=True))
    for role in names:
        if role not in inputs:
            raise ValueError(
                f"{metric.name}: input_names has the key {role!r}, "
                f"but the inputs are {list(inputs)}"
            )
    return names


class Named(NamedTuple):
    """What `update_dict` is given."""

    labels: Mapping[str, Any]
    preds: Mapping[str, Any]

    def place(self, role: str, name: str) -> Place:
        """Of a label and an output with one name, `pred` takes the output, and others the label."""
        side = _OWN_SIDE.get(role, 0)
        return side if name in self[side] else 1 - side, name

    def places(self, roles: Roles, borrowed: bool = False) -> set[Place]:
        """With `borrowed`, not those of labels that serve as `label` or outputs as `pred`."""
        pairs = ((role, self.place(role, name)) for role, names in roles.items() for name in names)
        return {at for role, at in pairs if not (borrowed and at[0] == _OWN_SIDE.get(role))}

    def without(self, places: set[Place]) -> Named:
        labels, preds = (
            {name: array for name, array in arrays.items() if (side, name) not in places}
            for side, arrays in enumerate(self)
        )
        return Named(labels, preds)

    def find(self, owner: str, role: str, names: Sequence[str]) -> list[Place]:
        places = [self.place(role, name) for name in names]
        for side, name in places:
            if name not in self[side]:
                wanted = _ARGUMENTS.get(role, f"input_names, for the input {role},")
                raise ValueError(
                    f"{owner}: {wanted} has {name!r}, which is not among the labels "
                    f"{list(self.labels)} or the outputs {list(self.preds)}"
                )
        return places

    def choose(self, owner: str, roles: Roles) -> dict[str, list[Place]]:
        """Where each role's arrays are. The rest are the labels and predictions by default."""
        rest = self.without(self.places(roles))
        usual = {role: [(side, name) for name in rest[side]] for role, side in _OWN_SIDE.items()}
        return usual | {role: self.find(owner, role, names) for role, names in roles.items()}


def check_keywords(owner: str, inputs: Mapping[str, Any], further: Sequence[str]) -> None:
    for name in inputs:
        if name not in further:
            taken = ", ".join(["labels", "preds", "weights", "pad", *further])
            raise TypeError(f"{owner}: update takes no {name!r}; it takes {taken}")


def read_surplus(
    call: Call, has_label: bool, further: Sequence[str], weight_names: Sequence[str]
) -> tuple[Call, dict[str, Any]]:
    """Reads `update([label, scale, weight], [pred])`, and the like with a surplus of outputs.

    Returns:
        The call with its further inputs as keywords, and the weights by name. Unless the surplus is
        exactly what the keywords left open, that is the same call and none.
    """
    missing = [name for name in further if call.inputs.get(name) is None]
    weight_names = weight_names if call.weights is None else ()
    wanted = len(missing) + len(weight_names)
    if not wanted:
        return call, {}
    preds = outputs(call.preds)
    count = len(preds)
    expected = wanted + count * has_label
    labels = outputs(call.labels, expected if preds[0] is not call.preds else 0)
    is_listed = labels[0] is not call.labels
    if is_listed and len(labels) in (expected, wanted + count):
        surplus, kept = labels[-wanted:], (labels[:-wanted], call.preds)
    elif count == wanted + (len(labels) if has_label else 1):
        surplus, kept = preds[-wanted:], (call.labels, preds[:-wanted])
    else:
        return call, {}
    inputs = {**call.inputs, **dict(zip(missing, surplus, strict=False))}
    weights = dict(zip(weight_names, surplus[len(missing) :], strict=True))
    return Call(*kept, call.weights, call.pad, inputs), weights


def with_weights(call: Call, metric: Any, surplus: Mapping[str, Any]) -> Call:
    """`call` with those of the weights from `read_surplus` that `metric` names, if it names any."""
    names = roles_of(metric).get("weights") if surplus else None
    return call._replace(weights=[surplus[name] for name in names]) if names else call
