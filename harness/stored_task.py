"""A task as JSON, so that stored members and models can be used without their data."""

from collections.abc import Mapping
from typing import Any

from harness import registry
from harness.contracts.metric import Metric, Task
from harness.kinds import KINDS


def describe_task(task: Task) -> dict[str, Any]:
    return {
        "name": task.name,
        "targets": task.targets,
        "classes": task.classes,
        "kind": {"name": task.kind.name, **vars(task.kind)},
        "metric": registry.spec_of(task.metric),
    }


def restore_task(described: Mapping[str, Any]) -> Task:
    fields: dict[str, Any] = dict(described["kind"]) | {"quantiles": tuple(described["kind"]["quantiles"])}
    kind = KINDS[fields.pop("name")](**fields)
    metric = registry.build(Metric, described["metric"], "The stored metric")
    return Task(described["name"], tuple(described["targets"]), kind, metric, tuple(described["classes"]))
