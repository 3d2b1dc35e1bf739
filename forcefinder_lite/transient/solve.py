"""From a problem with time histories to its estimate."""

from ..data.arrays import sealed
from ..data.averaging import frame_samples
from ..data.filtering import filter_size
from ..problem import Problem
from ..regularization import Regularizer
from .ends import Extended
from .estimate import TransientEstimate
from .frames import solve_frames
from .grid import Grid, is_fixed
from .whole import solve_whole


def solve_transient(spr: Problem, regularizer: Regularizer) -> TransientEstimate:
    """The sources of the `TimeHistory` in `spr`, sample for sample."""
    responses = spr.responses
    samples, rate = responses.shape[0], responses.sample_rate
    hop = None if spr.frame is None else frame_samples(spr.frame, rate, samples) // 2
    grid = Grid(spr, filter_size(spr.frfs, rate))
    record = Extended.of(grid)
    learned, sources = solve_whole(grid, record, regularizer)
    first, by_frame = -record.start, ()
    if hop and not is_fixed(regularizer):
        sources, *by_frame = solve_frames(grid, record, regularizer, sources, 2 * hop)
        first = hop
    history = sealed(sources)[first : first + samples]
    return TransientEstimate(
        spr, learned.regularizer, learned.solution, learned.spectral, history, *by_frame
    )
