"""The method for one row in plain Python: exact fractions, and priors by listing every subset."""

from fractions import Fraction
from itertools import combinations


def shares(run, sign):
    sizes = [{"absolute": abs(a), "positive": max(a, 0), "negative": max(-a, 0)}[sign] for a in run]
    return [Fraction(size) / (sum(sizes) or 1) for size in sizes]


def mean_shares(runs, sign):
    return [sum(each) / len(runs) for each in zip(*(shares(r, sign) for r in runs), strict=True)]


def choose(run, sign, top_k=None, tau=None):
    """The selected set, and whether the cut splits a tie."""
    share = shares(run, sign)
    order = sorted((j for j in range(len(run)) if share[j]), key=lambda j: (-share[j], j))
    size = top_k or 0
    while tau and size < len(order) and sum(share[j] for j in order[:size]) < Fraction(str(tau)):
        size += 1
    return set(order[:size]), size < len(order) and share[order[size - 1]] == share[order[size]]


def order(run, sign, **cut):
    """The selected set, strongest first, and whether column order settled any of it."""
    chosen, tied = choose(run, sign, **cut)
    share = shares(run, sign)
    level = len({share[j] for j in chosen}) < len(chosen)
    return sorted(chosen, key=lambda j: (-share[j], j)), tied or level


def is_match(chosen, reference, match, at_least=1):
    return {
        "exact": chosen == reference,
        "contains": chosen >= reference,
        "within": bool(chosen) and chosen <= reference,
        "any": bool(reference) and len(chosen & reference) >= min(at_least, len(reference)),
        "excludes": not chosen & reference,
    }[match]


def paper_prior(reference, match, width, at_least=1):
    # The paper pairs exact matches with the chance of containing the reference.
    match = "contains" if match == "exact" else match
    subsets = [set(s) for size in range(width + 1) for s in combinations(range(width), size)]
    return Fraction(sum(is_match(s, reference, match, at_least) for s in subsets), len(subsets))


def chance_prior(sets, reference, match, width, at_least=1):
    total = 0
    for chosen in sets:
        peers = [set(s) for s in combinations(range(width), len(chosen))]
        total += Fraction(sum(is_match(s, reference, match, at_least) for s in peers), len(peers))
    return total / len(sets)


def bound(runs, reference, tau):
    columns = list(zip(*(shares(run, "absolute") for run in runs), strict=True))
    mu = [sum(column) / len(runs) for column in columns]
    s2 = [sum((x - m) ** 2 for x in c) / len(runs) for c, m in zip(columns, mu, strict=True)]
    outside = set(range(len(mu))) - reference
    terms = [(s2[i] + s2[j], mu[i] - mu[j]) for i in reference for j in outside]
    if tau:
        total, tau = sum(mu[i] for i in reference), Fraction(str(tau))
        delta = min(total - tau, tau - total + min(mu[i] for i in reference))
        terms.append((2 * sum(s2[i] for i in reference), delta))
    if any(gap == 0 for _, gap in terms):
        return 0
    return max(0, 1 - sum(variance / gap**2 for variance, gap in terms))
