"""The settings that say what may be fetched, and how fast. Web servers publish them and workers follow."""

from typing import Any

from vitrail.context import Context
from vitrail.settings import FETCH_RULES, Settings, variable
from vitrail.store.monitoring import workers

Rules = dict[str, Any]


def rules_of(settings: Settings) -> Rules:
    """In a form that can be stored and compared. Of a secret header, only the name is kept."""
    rules = settings.model_dump(mode="json", include=set(FETCH_RULES))
    rules["allow_private"] = sorted(set(rules["allow_private"]))
    for host in rules["own_hosts"].values():
        host["headers"] = sorted(name.lower() for name in host["headers"])
    return rules


def publish(context: Context) -> None:
    with context.database.transaction() as cursor:
        workers.publish_rules(cursor, rules_of(context.settings))


def following(context: Context) -> Context:
    """A context with the published rules, except for those that this process was given itself."""
    with context.database.transaction() as cursor:
        published = workers.published_rules(cursor)
    for host in published.get("own_hosts", {}).values():
        host["headers"] = {}
    own = {name: getattr(context.settings, name) for name in context.settings.model_fields_set}
    known = {name: value for name, value in published.items() if name in FETCH_RULES}
    return context.with_settings(Settings(**known | own))


def differences(rules: Rules, published: Rules) -> list[str]:
    """The variables in which `rules` depart from the published ones."""
    return [
        variable(name) for name in FETCH_RULES if name in published and rules.get(name) != published[name]
    ]
