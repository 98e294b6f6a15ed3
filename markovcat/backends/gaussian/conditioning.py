"""The conditionals of a `Normal`, with the affine support on which they are determined."""

from collections.abc import Sequence
from decimal import Context, localcontext
from functools import partial

import numpy as np

from markovcat.backends.gaussian import affine
from markovcat.backends.gaussian.affine_support import AffineSupport
from markovcat.backends.gaussian.normal import Normal
from markovcat.notation.formulas import TEXT


def _in_decimals(joint: Normal, cut: int, rank: int) -> affine.Decimals:
    with localcontext(Context(prec=affine.DIGITS)):
        width = joint.decimals.shape[1] - joint.matrix.shape[1] - 1
        return affine.condition_precisely(joint.decimals, cut, width, rank)


def conditioned(joint: Normal, given: int, cause: str) -> Normal:
    """`joint` given its last `given` outputs, which it reads before its inputs."""
    kept = len(joint.output_dims) - given
    cut = sum(joint.output_dims[:kept])
    slope, factor, rows, errors, precise = affine.condition(
        joint.moments, cut, joint.factor.shape[1], joint.blurred, joint.worn
    )
    redone = partial(_in_decimals, joint, cut, len(joint.mean) - cut - len(rows))
    if not precise:
        factor, slope = np.split(redone().astype(float), [-slope.shape[1]], axis=1)
        errors = affine.EPSILON * np.abs(slope)
    support = None
    if len(rows) or joint.support is not None:
        affects, causes = np.ones((cut, len(rows)), bool), (cause,) * len(rows)
        if (old := joint.support) is not None:
            rows = np.vstack([np.pad(old.rows, ((0, 0), (len(joint.mean) - cut, 0))), rows])
            affects = np.hstack([old.affects[:cut] | old.affects[cut:].any(axis=0), affects])
            causes = old.causes + causes
        support = AffineSupport(rows, affects, causes).reduced()
    dims = joint.output_dims[kept:] + joint.input_dims, joint.output_dims[:kept]
    normal = Normal.from_factor(slope[:, :-1], slope[:, -1], factor, dims, support, joint.blurred)
    normal.unrounded, normal.errors = redone, errors
    return normal


def given_last(
    joint: Normal, inputs: Sequence[str], outcomes: Sequence[str], conditions: Sequence[str]
) -> Normal:
    """The labelled kernel from the inputs, and then the last outputs, to the other outputs.

    It may be `joint` itself, so it is for `fixed`, which makes a copy for users.
    """
    if given := len(conditions):
        joint = conditioned(joint, given, TEXT.call("P", outcomes, conditions, ()))
        if inputs:
            joint = joint.reordered([*range(given, given + len(inputs)), *range(given)])
    joint.inputs, joint.outputs = (*inputs, *conditions), tuple(outcomes)
    return joint
