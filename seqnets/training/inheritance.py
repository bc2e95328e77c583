"""Fine-tuning on data with other labels or tokens."""

from collections.abc import Sequence

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from seqnets.tasks.task import NamedAxis, Variables


def inherit_by_name(
    fresh: Variables, trained: Variables, ours: Sequence[NamedAxis], theirs: Sequence[NamedAxis]
) -> Variables:
    """The trained variables on our axes. Names that both know keep their weights.

    A head that only one side has, as for intents, starts afresh or is left out.
    If a parameter's other axes differ it stays as trained, and the trainer names it.
    """
    new, old = (flatten_dict(side["params"], sep="/") for side in (fresh, trained))
    before = {(parameter, axis): names for parameter, axis, names in theirs}
    shared: dict[str, dict[int, list[tuple[int, int]]]] = {}
    for parameter, axis, names in ours:
        if parameter in new and parameter in old and (parameter, axis) in before:
            known = {name: place for place, name in enumerate(before[parameter, axis])}
            pairs = [(place, known[name]) for place, name in enumerate(names) if name in known]
            shared.setdefault(parameter, {})[axis] = pairs
    for parameter, axes in shared.items():
        values, learned = np.array(new[parameter]), np.asarray(old[parameter])
        if all(values.shape[a] == size for a, size in enumerate(learned.shape) if a not in axes):
            places = [
                np.array(axes.get(axis, [(i, i) for i in range(size)]), int).reshape(-1, 2)
                for axis, size in enumerate(values.shape)
            ]
            to, source = (np.ix_(*(pairs[:, side] for pairs in places)) for side in (0, 1))
            values[to] = learned[source]
            old[parameter] = values
    params = unflatten_dict(old, sep="/")
    for head in {axis.parameter.split("/")[0] for axis in (*ours, *theirs)}:
        if head not in fresh["params"]:
            params.pop(head, None)
        elif head not in params:
            params[head] = fresh["params"][head]
    return {**trained, "params": params}
