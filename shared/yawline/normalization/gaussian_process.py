"""Gaussian-process regression with the paper's kernel: ARD RBF plus linear plus bias. Outputs share one kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from yawline.arrays import Array


@dataclass(frozen=True)
class Kernel:
    """Equation 3. `relevance` is the diagonal of W; the others are variances."""

    signal: float
    linear: float
    bias: float
    noise: float
    relevance: Array

    @classmethod
    def from_logs(cls, logs: Array) -> Kernel:
        signal, linear, bias, noise = np.exp(logs[:4]).tolist()
        return cls(signal, linear, bias, noise, np.exp(logs[4:]))

    @property
    def logs(self) -> Array:
        return np.asarray(np.log(np.r_[self.signal, self.linear, self.bias, self.noise, self.relevance]))

    def radial(self, first: Array, second: Array) -> Array:
        weighted = first * self.relevance
        halves = (weighted * first).sum(1)[:, None] / 2 + (second * second) @ self.relevance / 2
        return np.asarray(self.signal * np.exp(weighted @ second.T - halves))

    def __call__(self, first: Array, second: Array) -> Array:
        return np.asarray(self.radial(first, second) + self.linear * first @ second.T + self.bias)


def negative_log_likelihood(logs: Array, inputs: Array, targets: Array) -> tuple[float, Array]:
    """The negative log marginal likelihood of (n, outputs) targets, and its gradient by the kernel's logs."""
    from scipy.linalg import cho_factor, cho_solve

    kernel, (count, outputs) = Kernel.from_logs(logs), targets.shape
    radial, linear = kernel.radial(inputs, inputs), kernel.linear * inputs @ inputs.T
    factor = cho_factor(radial + linear + kernel.bias + kernel.noise * np.eye(count), lower=True)
    inverse = cho_solve(factor, np.eye(count))
    weights = inverse @ targets
    value = (targets * weights).sum() / 2 + outputs * (np.log(np.diag(factor[0])).sum() + count * np.log(2 * np.pi) / 2)
    slope = (outputs * inverse - weights @ weights.T) / 2
    weighted = slope * radial
    # Σ weighted[i, j] · (x[i] − x[j])², for every input at once, without an (n, n, d) array.
    spreads = 2 * (weighted.sum(1) @ inputs**2 - (inputs * (weighted @ inputs)).sum(0))
    scalars = weighted.sum(), (slope * linear).sum(), slope.sum() * kernel.bias, np.trace(slope) * kernel.noise
    return float(value), np.r_[scalars, -kernel.relevance * spreads / 2]


def fit_kernel(inputs: Array, targets: Array, iterations: int = 40) -> Kernel:
    """Maximize the marginal likelihood, starting from the data's own scales."""
    from scipy.optimize import minimize

    spread, power = float(inputs.var(0).sum()), float(np.mean(targets**2))
    start = Kernel(power / 4, power / spread, power, power / 10, np.full(inputs.shape[1], 1 / spread)).logs

    def objective(logs: Array) -> tuple[float, Array]:
        value, gradient = negative_log_likelihood(logs, inputs, targets)
        return value / targets.size, gradient / targets.size

    bounds = np.column_stack([start - 7, start + 5])
    return Kernel.from_logs(
        minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": iterations}).x
    )


@dataclass(frozen=True)
class PosteriorMean:
    """Equation 4, with the linear and bias terms summed ahead of time.

    `weights` has a row for each of the (m, d) `centres`, then one for each input, then the bias.
    """

    relevance: Array
    centres: Array
    weights: Array

    @cached_property
    def _folded(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        weighted, count = self.centres * self.relevance, len(self.centres)
        offsets = (weighted * self.centres).sum(1) / 2
        return (
            weighted.T.copy(),
            offsets,
            self.relevance[:, None] / 2,
            self.weights[:count],
            self.weights[count:-1],
            self.weights[-1],
        )

    def __call__(self, inputs: Array) -> Array:
        weighted, offsets, half_relevance, radial, linear, bias = self._folded
        closeness = np.exp(inputs.dot(weighted) - offsets - (inputs * inputs).dot(half_relevance))
        mean: Array = closeness.dot(radial) + inputs.dot(linear) + bias
        return mean


class GaussianProcess:
    """The exact posterior."""

    def __init__(self, kernel: Kernel, inputs: Array, targets: Array) -> None:
        from scipy.linalg import cho_solve

        self._kernel, self._inputs = kernel, inputs
        self._factor = np.linalg.cholesky(kernel(inputs, inputs) + kernel.noise * np.eye(len(inputs)))
        dual = cho_solve((self._factor, True), targets)
        weights = np.vstack([kernel.signal * dual, kernel.linear * inputs.T @ dual, kernel.bias * dual.sum(0)])
        self.mean = PosteriorMean(kernel.relevance, inputs, weights)

    def variance(self, inputs: Array) -> Array:
        """Equation 5, plus the noise of an observation."""
        from scipy.linalg import solve_triangular

        kernel = self._kernel
        explained = solve_triangular(self._factor, kernel(self._inputs, inputs), lower=True)
        prior = kernel.signal + kernel.linear * (inputs**2).sum(1) + kernel.bias + kernel.noise
        return np.asarray(prior - (explained**2).sum(0))


def sparse_mean(kernel: Kernel, inputs: Array, targets: Array, centres: Array) -> PosteriorMean:
    """The posterior mean with the RBF term carried by a few inducing `centres` (subset of regressors)."""
    from scipy.linalg import block_diag

    features = np.hstack([kernel.radial(inputs, centres) / kernel.signal, inputs, np.ones((len(inputs), 1))])
    among_centres = kernel.radial(centres, centres) / kernel.signal + 1e-4 * np.eye(len(centres))
    precision = block_diag(among_centres / kernel.signal, np.eye(inputs.shape[1]) / kernel.linear, 1 / kernel.bias)
    weights = np.linalg.solve(features.T @ features + kernel.noise * precision, features.T @ targets)
    return PosteriorMean(kernel.relevance, centres, weights)
