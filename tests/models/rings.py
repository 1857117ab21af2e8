"""Seeded trust graphs with rings of fake accounts, as tables of truster, trustee and weight."""

import numpy as np
import pandas as pd


def build_links(trusters, trustees, weight=1.0):
    return pd.DataFrame({"truster": trusters, "trustee": trustees, "weight": weight}).query("truster != trustee")


def generate_community(size, first_id=0, degree=6, seed=0):
    """Each user trusts `degree` random others, some of whom are far more popular than the rest."""
    trustees = (size * np.random.default_rng(seed).random(size * degree) ** 1.5).astype(int)
    links = build_links(first_id + np.arange(size).repeat(degree), first_id + trustees)
    return links.drop_duplicates(ignore_index=True)


def add_ring(links, first_id, size, attack_link_count=3, degree=4, camouflage_count=0, real_count=None, seed=0):
    """Each member trusts the next `degree` members and `camouflage_count` real users."""
    random, members, real_count = np.random.default_rng(seed), first_id + np.arange(size), real_count or first_id
    parts = [build_links(members, np.roll(members, -step)) for step in range(1, degree + 1)]
    parts += [build_links(members, random.integers(real_count, size=size)) for _ in range(camouflage_count)]
    victims = random.choice(real_count, attack_link_count, replace=False)
    parts.append(build_links(victims, random.choice(members, attack_link_count)))
    return pd.concat([links, *parts]).drop_duplicates(ignore_index=True)
