"""Share out K(x, z) − K(r, z) for a row x, a background row r and a panel of support vectors z.

A player is a feature or a group of them, and only those in which x and r differ take part. Let each
of the others come from x with probability t, or else from r. A player's Shapley value is what it
then adds to K on average, integrated over t from 0 to 1 (Owen, 1972).
"""

import math
from typing import Any, NamedTuple

from svm_kernels.arrays import MAX_FEATURES, Floats, Indices
from svm_kernels.kernel import Formula, term, value
from svm_runtime import by_class, inlined
from svm_runtime.simd import add_into, exp2, filled, largest, load, minimum, store, where

from svm_models.explanation.quadrature import Rules, rule_for, rule_for_powers

N_TABLES = 8  # of work space, each with one vector to a row. A game leaves its shares in the first.
_NEGLIGIBLE = -53.0  # as a power of 2


class _Squares(Formula):
    def term(self, x: Any, z: Any) -> Any:
        return (x - z) * (x - z)


_SQUARES = _Squares()


class Game(NamedTuple):
    """The base of the games. Their `shares` fills `players`, and returns how many there are."""

    formula: Formula
    scale: float  # the factor on a sum of terms that takes γ out of the formula
    uses_norms: bool  # whether the formula reads them
    player_of: Indices  # for each column; it never falls
    rules: Rules


@by_class
def shares(game: Game, points: Any, players: Indices, work: Floats) -> Any:
    """Call `game.shares`. `points` holds the stored columns and values of x, r and z."""


@inlined
def _sums(game: Game, formula: Formula, points: Any, players: Indices, a: Floats, b: Floats) -> Any:
    """Sum each player's terms for x in a, and for r in b. Return their count, and all others."""
    (x_columns, x_values), (r_columns, r_values), (z_columns, z_values) = points
    i = j = k = count = 0
    rest = of_x = of_r = zero = filled(a, 0.0)
    while True:
        in_x = x_columns[i] if i < len(x_columns) else MAX_FEATURES
        in_r = r_columns[j] if j < len(r_columns) else MAX_FEATURES
        column = min(in_x, in_r)
        while k < len(z_columns) and z_columns[k] < column:
            rest += term(formula, load(z_values, k), 0.0)
            k += 1
        if column == MAX_FEATURES:
            return count, rest * game.scale
        x = x_values[i] if in_x == column else 0.0
        r = r_values[j] if in_r == column else 0.0
        is_in_z = k < len(z_columns) and z_columns[k] == column
        z = load(z_values, k) if is_in_z else zero
        i, j, k = i + (in_x == column), j + (in_r == column), k + is_in_z
        if x == r:
            rest += term(formula, z, x)
            continue
        if count == 0 or players[count - 1] != game.player_of[column]:
            players[count] = game.player_of[column]
            count, of_x, of_r = count + 1, zero, zero
        of_x += term(formula, z, x) * game.scale
        of_r += term(formula, z, r) * game.scale
        store(a, count - 1, of_x)
        store(b, count - 1, of_r)


class Replacement(Game):
    """What K loses when one player comes from r. If K is a sum, that is the Shapley value."""

    def shares(self, points: Any, players: Indices, work: Floats) -> Any:
        a, b, a_squares, b_squares = work[0], work[1], work[2], work[3]
        count, total = _sums(self, self.formula, points, players, a, b)
        squares = total
        if self.uses_norms:
            _, squares = _sums(self, _SQUARES, points, players, a_squares, b_squares)
        for j in range(count):
            total, squares = total + load(a, j), squares + load(a_squares, j)
        whole = value(self.formula, total, total + 0.5 * squares)  # ½‖x‖² + ½‖z‖² comes last.
        for j in range(count):
            new_total = total - load(a, j) + load(b, j)
            new_squares = squares - load(a_squares, j) + load(b_squares, j)
            store(a, j, whole - value(self.formula, new_total, new_total + 0.5 * new_squares))
        return count


class Product(Game):
    """K is a product of factors: aⱼ for x, or bⱼ for r. Share j is (aⱼ − bⱼ) ∫ ∏ (t a + (1 − t) b).

    The product leaves out j. It comes from those before and those after j, as a factor may be 0.
    """

    def shares(self, points: Any, players: Indices, work: Floats) -> Any:
        integrals, slope, b, before = work[0], work[1], work[2], work[3]
        count, rest = _sums(self, self.formula, points, players, slope, b)
        slopes = zero = filled(b, 0.0)
        for j in range(count):
            store(b, j, value(self.formula, load(b, j), zero))
            store(slope, j, value(self.formula, load(slope, j), zero) - load(b, j))
            store(integrals, j, zero)
            slopes += abs(load(slope, j))
        common = value(self.formula, rest, zero)
        first, last = rule_for(self.rules, count - 1, largest(slopes), 0.0)
        for node in range(first, last):
            t, product, after = self.rules.nodes[node], common, zero + self.rules.weights[node]
            for j in range(count):
                store(before, j, product)
                product = product * (load(b, j) + t * load(slope, j))
            for j in range(count - 1, -1, -1):
                store(integrals, j, load(integrals, j) + load(before, j) * after)
                after = after * (load(b, j) + t * load(slope, j))
        for j in range(count):
            store(integrals, j, load(integrals, j) * load(slope, j))
        return count


class Ratio(Game):
    """Tanimoto's K = 1 − D / U = 1 − ∫ D s^(U − 1) ds, for Hamming distance D and union U of bits.

    s^U is a product over the players, and D a sum. Players that move U by the same step have the
    same factor, so the integrals are taken once for each step: without groups, −1, 0 and 1.
    """

    def shares(self, points: Any, players: Indices, work: Floats) -> Any:
        steps, b, moves, b_squares = work[0], work[1], work[2], work[3]
        counts, moved, levels, slopes = work[4], work[5], work[6], work[7]  # by step
        count, overlap = _sums(self, self.formula, points, players, steps, b)
        _, distance = _sums(self, _SQUARES, points, players, moves, b_squares)
        least_union, zero = overlap + distance, filled(b, 0.0)
        span, widest = zero, 0
        for j in range(count):
            for_x, for_r = load(steps, j) + load(moves, j), load(b, j) + load(b_squares, j)
            store(steps, j, for_x - for_r)
            store(moves, j, load(moves, j) - load(b_squares, j))
            distance += load(b_squares, j)
            least_union += minimum(for_x, for_r)
            span += abs(for_x - for_r)
            widest = max(widest, int(largest(abs(for_x - for_r))))
        n_steps = 2 * widest + 1
        work[4:, :n_steps] = 0.0
        for k in range(n_steps):
            for j in range(count):
                has_step = abs(load(steps, j) - (k - widest)) < 0.5
                add_into(counts, k, where(has_step, zero + 1.0, 0.0))
                add_into(moved, k, where(has_step, load(moves, j), 0.0))

        nodes, weights = self.rules.nodes, self.rules.weights
        first, last = rule_for_powers(self.rules, largest(least_union + span))
        for outer in range(first, last):
            s = nodes[outer]
            least = (least_union - 1) * math.log2(s)
            if largest(least) < _NEGLIGIBLE:
                continue
            start, end = rule_for(
                self.rules, count - 1, 1 + (1 - s) * largest(span), largest(least)
            )
            for inner in range(start, end):
                t, exponent, mean_distance = nodes[inner], least, distance
                for k in range(n_steps):
                    of_x, of_r, factor = _powers(s, t, k - widest)
                    if k != widest:
                        exponent += load(counts, k) * math.log2(factor)
                    mean_distance += load(moved, k) * (t * of_x / factor)
                product = exp2(exponent) * (-weights[outer] * weights[inner])
                for k in range(n_steps):
                    of_x, of_r, factor = _powers(s, t, k - widest)
                    add_into(levels, k, product * mean_distance * ((of_x - of_r) / factor))
                    add_into(slopes, k, product * (of_x * of_r / (factor * factor)))

        for j in range(count):
            share = zero
            for k in range(n_steps):
                has_step = abs(load(steps, j) - (k - widest)) < 0.5
                share += where(has_step, load(levels, k) + load(slopes, k) * load(moves, j), 0.0)
            store(steps, j, share)
        return count


@inlined
def _powers(s: float, t: float, step: int) -> tuple[float, float, float]:
    """Return a player's factor in s^U if it comes from x, if from r, and on average."""
    power = s if abs(step) == 1 else s ** abs(step)  # The usual case saves a call.
    of_x, of_r = (power, 1.0) if step > 0 else (1.0, power)
    return of_x, of_r, t * of_x + (1 - t) * of_r
