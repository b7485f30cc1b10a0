"""The posterior over models: by scoring them all, or from Markov chains."""

import numpy as np
from scipy import optimize, special

import combinator.plugin as cb
from combinator_linear.bma import kernels
from combinator_linear.bma.posterior import CHUNK_WORK, Posterior, Space, best, representatives
from combinator_linear.principal_axes import row_blocks

CHAINS = 4
STATES_PER_CHAIN = 4096
BURN_IN_SHARE = 0.1
BURN_IN_PER_CANDIDATE = 20
ROWS_PER_STARTING_REGRESSOR = 4
ALWAYS_QUICK = 12
SOMETIMES_QUICK = 22
QUICK_WORK = 2**32


def is_quick_to_enumerate(space: Space) -> bool:
    count = len(space.widths)
    is_narrow = count <= SOMETIMES_QUICK and 2**count * _update_work(space) <= QUICK_WORK
    return count <= ALWAYS_QUICK or is_narrow


def enumerated(space: Space, context: cb.Context) -> Posterior:
    count, side = len(space.widths), space.n_regressors + 1
    tables, inverses = np.empty((count + 1, side, side)), np.empty((count + 1, side))
    path = np.zeros((count + 1, 3), np.int64)
    scores, moments, peak = np.empty(2**count), np.zeros((2, space.n_regressors)), -np.inf
    chunk = max(CHUNK_WORK // 64 // _update_work(space), 1)
    for first in range(0, len(scores), chunk):
        context.report(first / len(scores))
        last = min(first + chunk, len(scores))
        peak = kernels.enumerate_models(
            space, first, last, tables, inverses, path, scores, moments, peak
        )

    def masks(numbers: cb.Ints) -> cb.Array:
        return np.asarray(numbers[:, None] >> np.arange(count)[::-1] & 1, dtype=bool)

    top = best(scores)
    top_scores = scores[top]
    probabilities = np.exp(np.subtract(scores, peak, out=scores), out=scores)
    total = probabilities.sum()
    probabilities /= total
    mixture, weights = representatives(probabilities)
    inclusion = np.empty(count)
    for candidate in range(count):
        without, within = probabilities.reshape(2, -1)
        inclusion[candidate], probabilities = within.sum(), without + within
    return Posterior(
        log_total=float(peak + np.log(total)),
        inclusion=np.minimum(inclusion, 1.0),
        inclusion_error=0.0,
        moments=moments / total,
        top=masks(top),
        top_scores=top_scores,
        mixture=masks(mixture),
        mixture_weights=weights,
    )


def sampled(space: Space, draws: int, context: cb.Context) -> Posterior:
    steps = -(-draws // CHAINS)
    chains = [_chain(space, steps, context.child(n, 0.9 / CHAINS)) for n in range(CHAINS)]
    states, shares, moments = (np.array(part) for part in zip(*chains, strict=True))
    states, inclusion = np.concatenate(states), shares.mean(axis=0)
    packed = np.packbits(states, axis=1)
    _, firsts, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    visited, frequencies = states[firsts], counts / len(states)
    scores, _ = scored(space, visited, context)
    log_total = _bridge(space, visited, scores, frequencies, context.child("bridge"))
    top, (mixture, weights) = best(scores), representatives(frequencies)
    return Posterior(
        log_total=max(log_total, float(special.logsumexp(scores))),
        inclusion=inclusion,
        inclusion_error=float(shares.std(axis=0, ddof=1).max() / np.sqrt(CHAINS)),
        moments=moments.mean(axis=0),
        top=visited[top],
        top_scores=scores[top],
        mixture=visited[mixture],
        mixture_weights=weights,
    )


def scored(space: Space, models: cb.Array, context: cb.Context) -> tuple[cb.Floats, cb.Array]:
    """Each model's score, and (models, regressors) masks without the collinear regressors."""
    scores, spanning = np.empty(len(models)), np.zeros((len(models), space.n_regressors), bool)
    for some in row_blocks(len(models), max(_refits_per_chunk(space), 1)):
        context.report()
        kernels.score_models(space, models[some], scores[some], spanning[some])
    return scores, spanning


def _update_work(space: Space) -> int:
    return (space.n_regressors + 1) * int(space.widths.max(initial=1)) ** 2


def _refits_per_chunk(space: Space) -> int:
    return CHUNK_WORK // (space.most_regressors + 1) ** 3


def _start(space: Space, rng: np.random.Generator) -> cb.Array:
    """A random model with few regressors for its rows: a chain is slow to leave a saturated one."""
    room = min(space.n_regressors, space.n_rows // ROWS_PER_STARTING_REGRESSOR) - space.starts[0]
    order, model = rng.permutation(len(space.widths)), np.zeros(len(space.widths), bool)
    model[order] = np.cumsum(space.widths[order]) <= rng.random() * room
    return model


def _chain(space: Space, steps: int, context: cb.Context) -> tuple[cb.Array, cb.Floats, cb.Floats]:
    """Evenly spaced states, inclusion shares and moments."""
    rng, count = context.rng(), len(space.widths)
    model = _start(space, rng)
    stride = -(-steps // STATES_PER_CHAIN)
    states = np.empty((-(-steps // stride), count), bool)
    visits, moments = np.zeros(count), np.zeros((2, space.n_regressors))
    burn_in = max(int(BURN_IN_SHARE * steps), BURN_IN_PER_CANDIDATE * count)
    chunk = int(np.clip(_refits_per_chunk(space), 64, 4096))
    for first in range(-burn_in, steps, chunk):
        uniforms = rng.random((min(chunk, steps - first), 4))
        kernels.walk(space, model, uniforms, first, stride, states, visits, moments)
        context.report((burn_in + first + len(uniforms)) / (burn_in + steps))
    return states, visits / steps, moments / steps


def _bridge(
    space: Space, visited: cb.Array, scores: cb.Floats, frequencies: cb.Floats, context: cb.Context
) -> float:
    """The log of the sum of exp(score) over all models, by bridge sampling (Meng and Wong 1996).

    The bridge leads to a distribution that includes each candidate independently.
    """
    rng, n_drawn = context.rng(), CHAINS * STATES_PER_CHAIN
    shares = np.clip(np.einsum("m,mc->c", frequencies, visited), 1 / n_drawn, 1 - 1 / n_drawn)
    drawn = np.column_stack([rng.random(n_drawn) < share for share in shares])

    def log_density(models: cb.Array) -> cb.Floats:
        odds = np.einsum("mc,c->m", models, special.logit(shares))
        return np.asarray(odds + np.log1p(-shares).sum())

    at_visited = scores - log_density(visited)
    at_drawn = scored(space, drawn, context)[0] - log_density(drawn)

    def imbalance(log_total: float) -> float:
        from_drawn = special.expit(at_drawn - log_total).mean()
        return float(from_drawn - frequencies @ special.expit(log_total - at_visited))

    ratios = np.r_[at_visited, at_drawn[np.isfinite(at_drawn)]]
    low, high = ratios.min() - 40, ratios.max() + 40
    return float(optimize.brentq(imbalance, low, high)) if imbalance(low) > 0 else -np.inf
