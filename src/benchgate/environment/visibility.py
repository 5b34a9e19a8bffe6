"""Which GPUs a ``*_VISIBLE_DEVICES`` variable leaves to a process."""

from collections.abc import Sequence

from benchgate.records.environment import Gpu


def visible(gpus: Sequence[Gpu], setting: str | None, by_uuid: Sequence[Gpu] = ()) -> list[Gpu]:
    """The GPUs that ``setting`` lists, by position or by the start of a UUID, in its order.

    As in the runtimes, the list ends at the first item that names no GPU, so ``-1`` and the
    empty string hide them all. ``by_uuid`` are further devices that have no position.
    """
    if setting is None:
        return list(gpus)
    chosen: list[Gpu] = []
    for item in map(str.strip, setting.split(",")):
        if item.isdecimal():
            matches = set(gpus[int(item) : int(item) + 1])
        else:
            prefix = item.lower()
            matches = {g for g in (*gpus, *by_uuid) if g.uuid and g.uuid.lower().startswith(prefix)}
        if not item or len(matches) != 1 or not matches.isdisjoint(chosen):
            break
        chosen.extend(matches)
    return chosen
