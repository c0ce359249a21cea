"""docs/method.md, word for word and slowly. It shares no code with the real tree."""

import math
from itertools import pairwise

import numpy as np

TOL = 1e-12


class Node:
    def __init__(self, tree, rows, parent):
        self.tree, self.rows, self.parent = tree, rows, parent
        self.split, self.children, self.flag = None, [], False

    def labelled(self):
        return [row for row in self.rows if row in self.tree.labels]

    def costs(self):
        return [self.tree.costs[r] for r in self.labelled() if self.tree.costs[r] is not None]

    def f_hat(self):
        codes = [self.tree.classes.index(self.tree.labels[row]) for row in self.labelled()]
        return [codes.count(k) / len(codes) for k in range(self.tree.L)]

    def delta(self):
        n, s = len(self.labelled()), len(self.rows)
        if n == 0:
            return math.inf
        product = math.prod(math.sqrt(f * (1 - f) / n) for f in self.f_hat())
        return (1 - n / s) * (1 / n + product ** (1 / self.tree.L))

    def trusted(self):
        return self.tree.alpha * self.delta() < 1 - TOL

    def f_tilde(self):
        if self in self.tree.memo:
            return self.tree.memo[self]
        f = self.parent.f_tilde() if self.parent else [1 / self.tree.L] * self.tree.L
        if self.trusted():
            w = self.tree.alpha * self.delta()
            f = [(1 - w) * own + w * above for own, above in zip(self.f_hat(), f, strict=True)]
        self.tree.memo[self] = f
        return f

    def G(self):
        return sum(f * (1 - f) for f in self.f_tilde())

    def V(self, own_range=False):
        costs, around = self.costs(), (self if own_range else self.parent or self).costs()
        if not costs or max(around) == min(around):
            return 0.0
        worst = (max(around) - min(around)) ** 2 / 4
        return np.var(np.subtract(costs, costs[0])) * (1 - 1 / self.tree.L) / worst

    def M(self, own_range=False):
        beta = self.tree.beta
        return (1 - beta) * self.G() + beta * self.V(own_range) if self.trusted() else math.inf

    def to_beat(self):
        return self.M(own_range="own_cost_range" in self.tree.readings)

    def mean_cost(self):
        if self.costs():
            return np.mean(self.costs())
        return self.parent.mean_cost() if self.parent else math.nan

    def would_be(self, column, threshold):
        left = [row for row in self.rows if self.tree.X[row, column] <= threshold]
        right = [row for row in self.rows if self.tree.X[row, column] > threshold]
        return [Node(self.tree, left, self), Node(self.tree, right, self)]

    def score(self, children):
        if "weigh_by_labelled" in self.tree.readings:
            return sum(len(c.labelled()) / len(self.labelled()) * c.M() for c in children)
        return sum(len(c.rows) / len(self.rows) * c.M() for c in children)

    def candidates(self):
        for column in range(self.tree.X.shape[1]):
            values = sorted({float(self.tree.X[row, column]) for row in self.labelled()})
            for a, b in pairwise(values):
                split = column, a if (a + b) / 2 == b else (a + b) / 2
                yield split, self.score(self.would_be(*split))

    def best_split(self):
        best, to_beat = None, self.to_beat()
        for split, score in self.candidates() if self.trusted() else []:
            if score < to_beat - TOL:
                best, to_beat = split, score
        return best

    def examine(self):
        if not self.children:
            self.flag = self.best_split() is not None
            return
        own = self.score(self.children)
        self.flag = not own < self.to_beat() - TOL
        if "dirty_if_outscored" in self.tree.readings:
            self.flag |= any(score < own - TOL for _, score in self.candidates())

    def dirty(self):
        return self.flag or bool(self.parent and self.parent.dirty())

    def rebuild(self):
        if self.flag:
            self.grow()
        for child in self.children:
            child.rebuild()

    def grow(self):
        self.flag, self.split = False, self.best_split()
        self.children = self.would_be(*self.split) if self.split else []
        for child in self.children:
            child.grow()

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


class LiteralTree:
    def __init__(self, X, classes=None, alpha=2.0, beta=0.5, gamma=0.5, **readings):
        self.X, self.classes = X, list(classes or [])
        self.alpha, self.beta, self.gamma = alpha, beta, gamma
        self.readings = {name for name, on in readings.items() if on}
        self.labels, self.costs, self.memo = {}, {}, {}
        self.root = Node(self, list(range(len(X))), None)

    @property
    def L(self):
        return max(2, len(self.classes))

    def leaves(self):
        return [node for node in self.root.walk() if not node.children]

    def tell(self, row, label, cost):
        self.labels[row], self.costs[row], self.memo = label, cost, {}
        if label not in self.classes:
            self.classes.append(label)
        for node in self.root.walk():
            if row in node.rows or "examine_all" in self.readings:
                node.examine()
        leaves = self.leaves()
        if sum(leaf.dirty() for leaf in leaves) > self.gamma * len(leaves):
            self.root.rebuild()

    def probabilities(self, closed=()):
        leaves = self.leaves()
        free = [len(set(leaf.rows) - set(self.labels) - set(closed)) for leaf in leaves]
        means = [leaf.mean_cost() for leaf in leaves]
        least = min([mean for mean in means if mean > 0], default=1)
        means = [mean if mean > 0 else least for mean in means]
        weights = [leaf.G() * k / c for leaf, k, c in zip(leaves, free, means, strict=True)]
        weights = weights if any(weights) else free
        return [weight / (sum(weights) or 1) for weight in weights]

    def assigned(self, t, skipped=()):
        labels = {}
        for leaf in self.leaves():
            if t > 0 and leaf.trusted() and leaf.G() <= t:
                majority = self.classes[int(np.argmax(leaf.f_hat()))]
                labels |= dict.fromkeys(set(leaf.rows) - set(self.labels) - set(skipped), majority)
        return labels
