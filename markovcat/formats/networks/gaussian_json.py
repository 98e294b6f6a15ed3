"""Linear Gaussian networks, in the JSON in which pgmpy keeps those of the bnlearn repository."""

import json
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, NamedTuple

from markovcat.backends.gaussian.normal import Normal
from markovcat.causal.model import CausalModel
from markovcat.errors import FormatError, MarkovError, TooLargeError, error_on
from markovcat.formats.export import kernels_of
from markovcat.formats.networks.builder import graph_of
from markovcat.names import as_names, listing, unknown

_INTERCEPT = "(Intercept)"


class LinearMechanism(NamedTuple):
    """A variable as a linear function of its parents, plus normal noise."""

    slopes: Mapping[str, float]
    intercept: float
    variance: float

    def normal(self) -> Normal:
        return Normal([list(self.slopes.values())], [self.intercept], [[self.variance]])


def regressions_of(model: CausalModel, target: str) -> dict[str, LinearMechanism]:
    """The mechanisms of a Gaussian model whose variables are single numbers."""
    result = {}
    for name, normal in kernels_of(model, Normal, "Gaussian", target).items():
        if normal.cov.size != 1:
            raise MarkovError(f"{target} cannot hold the vector {name!r}. Split it into numbers.")
        slopes = dict(zip(model.parents(name), normal.matrix[0].tolist()))
        result[name] = LinearMechanism(slopes, float(normal.mean[0]), float(normal.cov[0, 0]))
    return result


def _object(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    as_names([key for key, _ in pairs])  # refuses a key that would hide an earlier one
    return dict(pairs)


def _field(holder: Any, key: str, kind: type[Any], where: str) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(key), kind):
        raise FormatError(
            f"{where} needs {key!r}, as {'a list' if kind is list else 'an object'}. A Gaussian "
            f"network has nodes, arcs, and cpds with coefficients, variance and parents."
        )
    return holder[key]


def _number(value: Any, what: str) -> float:
    number = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(number, float) or not isfinite(number):
        raise FormatError(f"{what} is {json.dumps(value)[:40]}. Give one finite number, unquoted.")
    return number


def _regression(name: str, cpds: Any, nodes: Mapping[str, None]) -> LinearMechanism:
    where = f"The entry of {name!r} in cpds"
    cpd = _field(cpds, name, dict, "cpds")
    parents = as_names(_field(cpd, "parents", list, where))
    for parent in parents:
        if parent not in nodes:
            raise unknown("parent", parent, nodes, f"of {name!r}")
    coefficients = _field(cpd, "coefficients", dict, where)
    if coefficients.keys() != {_INTERCEPT, *parents}:
        raise FormatError(
            f"{where} has coefficients for {listing(coefficients)}. Give exactly those for "
            f"{listing([_INTERCEPT, *parents])}."
        )
    values = {
        key: _number(coefficients[key], f"The coefficient {key!r} of {name!r}")
        for key in (_INTERCEPT, *parents)
    }
    intercept = values.pop(_INTERCEPT)
    variance = _number(cpd.get("variance"), f"The variance of {name!r}")
    if variance < 0:
        raise FormatError(f"The variance of {name!r} is {variance}. Give one that is not negative.")
    return LinearMechanism(values, intercept, variance)


def parse_gaussian_json(text: str) -> CausalModel:
    """Read a network. Coefficients go by their names, and `arcs` must agree with `parents`."""
    try:
        document = json.loads(text, object_pairs_hook=_object, parse_int=float)
    except json.JSONDecodeError as error:
        raise error_on(error.lineno, f"this is not valid JSON. {error.msg}.") from None
    except RecursionError:
        raise TooLargeError("It is nested far deeper than a network's five levels.") from None
    nodes = dict.fromkeys(as_names(_field(document, "nodes", list, "The file")))
    cpds = _field(document, "cpds", dict, "The file")
    for name in cpds:
        if name not in nodes:
            raise unknown("variable", name, nodes, "in cpds")
    regressions = {name: _regression(name, cpds, nodes) for name in nodes}
    graph = graph_of(nodes, {name: list(one.slopes) for name, one in regressions.items()})
    arcs = {str(arc) for arc in _field(document, "arcs", list, "The file")}
    if differing := sorted(arcs ^ {str(list(edge)) for edge in graph.directed}):
        raise FormatError(f"arcs and parents disagree about {differing[0][:80]}. Correct one.")
    normals = {name: one.normal() for name, one in regressions.items()}
    return CausalModel(graph).with_mechanisms(normals)


def to_gaussian_json(model: CausalModel) -> str:
    """A network whose numbers read back exactly."""
    cpds = {
        name: {
            "coefficients": {key: [value] for key, value in {_INTERCEPT: mean, **slopes}.items()},
            "variance": [variance],
            "parents": list(slopes),
        }
        for name, (slopes, mean, variance) in regressions_of(model, "Gaussian JSON").items()
    }
    document = {"nodes": model.graph.nodes, "arcs": model.directed, "cpds": cpds}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
