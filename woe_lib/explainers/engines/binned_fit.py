"""Fits LIME's regression on bins, where the design matrix is all zeros and ones.

A sample's weight depends only on how many of its bins differ from the row's. With the samples
sorted by that count and packed 64 to a word, an entry of the Gram matrix is a count of bits.
"""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.explainers.engines.ridge import select_and_fit


@compiled
def fit_binned(
    samples: Any,
    sample_outputs: Floats,
    rows: Any,
    outputs: Ints,
    predictions: Floats,
    weight_by_count: Floats,
    kept: int,
) -> Floats:
    """Returns lime's weights as (row, feature).

    `samples` (feature, sample) and `rows` hold bins.
    """
    features, size = samples.shape
    groups, most_words = (features + 7) // 8, size // 64 + min(features + 1, size) + 1
    # Bit j of a group's byte is set where the sample differs in the group's feature j.
    patterns, counts = np.empty((groups, size), np.uint8), np.empty(size, np.uint16)
    places, weighted = np.empty(size, np.uint32), np.empty(size)
    word_weights, tally = np.empty(most_words), np.empty(256)
    planes = np.empty((groups, 8, most_words), np.uint64)
    gram, moments = np.empty((features, features)), np.empty(8 * groups)
    pairs = np.empty(most_words + 3)
    sums, own = np.empty(features), np.ones(features)
    fitted = np.empty(rows.shape)
    for i in range(len(rows)):
        _mark_differences(samples, rows[i], patterns, counts)
        words, total = _sort(counts, weight_by_count, places, word_weights)
        observed, predicted, total_change = sample_outputs[outputs[i]], predictions[i], 0.0
        for s in range(size):
            weighted[s] = weight_by_count[counts[s]] * (observed[s] - predicted)
        for group in range(groups):
            _scatter(patterns[group], places, weighted, planes[group], tally)
            _transpose(planes[group], words)
            total_change = _by_bit(tally, moments, 8 * group)
        _count_pairs(planes.reshape((8 * groups, most_words)), word_weights, words, pairs, gram)
        for j in range(features):
            # lime's columns are 1 for the same bin: measured from the row, a difference is -1.
            sums[j], moments[j] = -gram[j, j], -moments[j]
        weights_of_row = select_and_fit(gram, sums, moments, total_change, total, own, kept)
        for j in range(features):
            fitted[i, j] = weights_of_row[j]
    return fitted


@compiled
def _mark_differences(samples: Any, row: Any, patterns: Any, counts: Any) -> None:
    patterns.fill(0)
    counts.fill(0)
    for j in range(len(row)):
        pattern, column = patterns[j >> 3], samples[j]
        own, bit = row[j], np.uint8(1 << (j & 7))
        for s in range(len(counts)):
            differs = column[s] != own
            pattern[s] |= bit if differs else np.uint8(0)
            counts[s] += differs


@compiled
def _sort(
    counts: Any, weight_by_count: Floats, places: Any, word_weights: Floats
) -> tuple[int, float]:
    """Give each sample a byte of a group's planes, so that a word holds samples of one count.

    Returns the number of words, and the samples' total weight.
    """
    sizes = np.zeros(len(weight_by_count), np.uint32)
    for s in range(len(counts)):
        places[s] = sizes[counts[s]]
        sizes[counts[s]] += 1
    words, total = 0, 0.0
    for count in range(len(sizes)):
        size, weight = np.int64(sizes[count]), weight_by_count[count]
        sizes[count], total = 64 * words, total + size * weight
        for _ in range((size + 63) // 64):
            word_weights[words] = weight
            words += 1
    plane = np.uint32(8 * len(word_weights))
    for s in range(len(counts)):
        rank = places[s] + sizes[counts[s]]
        places[s] = (rank & np.uint32(7)) * plane + (rank >> np.uint32(3))
    return words, total


@compiled
def _scatter(pattern: Any, places: Any, amounts: Floats, planes: Any, tally: Floats) -> None:
    """Put each pattern in its place, and total the amounts by pattern."""
    cells = planes.reshape(-1).view(np.uint8)
    cells.fill(0)
    tally.fill(0.0)
    for s in range(len(pattern)):
        cells[places[s]] = own = pattern[s]
        tally[own] += amounts[s]


@compiled
def _transpose(planes: Any, words: int) -> None:
    """Swap bit j of each byte of plane k with bit k of plane j. Plane j then holds feature j."""
    for step, bits in ((4, 0x0F0F0F0F0F0F0F0F), (2, 0x3333333333333333), (1, 0x5555555555555555)):
        shift, mask = np.uint64(step), np.uint64(bits)
        for k in range(8):
            if not k & step:
                low, high = planes[k], planes[k + step]
                for w in range(words):
                    swapped = ((low[w] >> shift) ^ high[w]) & mask
                    high[w] ^= swapped
                    low[w] ^= swapped << shift


@compiled
def _by_bit(tally: Floats, totals: Floats, first: int) -> float:
    """Fill the total of the patterns that have each bit, by folding. Returns the total of all."""
    for j in range(7, -1, -1):
        having = 0.0
        for pattern in range(1 << j):
            having += tally[pattern + (1 << j)]
            tally[pattern] += tally[pattern + (1 << j)]
        totals[first + j] = having
    return float(tally[0])


@compiled
def _count_pairs(
    planes: Any, word_weights: Floats, words: int, pairs: Floats, gram: Floats
) -> None:
    """Fill `gram` with the total weight of the samples whose bit is set in both planes."""
    used = np.uint64(words)
    pairs.fill(0.0)
    for j in range(np.uint64(len(gram))):
        for k in range(j + np.uint64(1)):
            for at in range(used):
                pairs[at] = word_weights[at] * _bit_count(planes[j, at] & planes[k, at])
            # Apart from the loop above, so that the processor can do that one a vector at a time.
            a = b = c = d = 0.0
            for quarter in range((words + 3) >> 2):
                w = 4 * quarter
                a, b, c, d = a + pairs[w], b + pairs[w + 1], c + pairs[w + 2], d + pairs[w + 3]
            gram[j, k] = gram[k, j] = (a + b) + (c + d)


@compiled
def _bit_count(word: Any) -> Any:
    """Returns the number of set bits. The compiler turns this idiom into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
