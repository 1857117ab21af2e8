"""Reads the plans that EXPLAIN and PROFILE return."""


def iter_operators(plan):
    yield plan
    for child in plan.get("children", []):
        yield from iter_operators(child)
