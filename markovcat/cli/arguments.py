"""The commands and their options. argparse loads in a tenth of the time of its rivals."""

import re
from argparse import Action, ArgumentParser
from typing import Any, NoReturn

from markovcat.errors import MarkovError

# The flags that go to estimation under their own names, with their settings for argparse.
DATA_OPTIONS: dict[str, dict[str, Any]] = {
    "weights": {"metavar": "COLUMN", "help": "the column of weights"},
    "unweighted": {"action": "store_const", "const": True, "help": "each row is one case"},
    "weight_kind": {"choices": ("counts", "survey"), "help": "what the weights are"},
    "categorical": {"action": "append", "metavar": "NAME", "help": "numbers that are categories"},
    "states": {"action": "append", "metavar": "NAME=A,B", "help": "the states of a column"},
    "missing": {"action": "append", "metavar": "TEXT", "help": "a text that means no value"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "the decimal mark, . or ,"},
    "encoding": {"help": "that of a CSV file (default: utf-8)"},
    "seed": {"type": int, "help": "the seed of all random draws (default: 0)"},
}
FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "family": {"choices": ("discrete", "gaussian", "learned"), "help": "what to fit"},
    "level": {"type": float, "help": "the level of intervals (default: 0.95)"},
    "resamples": {"type": int, "metavar": "N", "help": "the number of bootstrap resamples"},
}

_OPTIONAL_QUESTION = "; the default comes from the model's exposure and outcome marks"


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def in_flags(message: str) -> str:
    """A message of the library, with its keyword arguments respelt as flags."""

    def respelt(match: re.Match[str]) -> str:
        values = [double or single for double, single in re.findall(r'"(.*?)"|\'(.*?)\'', match[2])]
        if match[1] in ("states", "outcome") and values:
            values = [f"{values[0]}={','.join(values[1:]) or '...'}"]
        if match[1] == "outcome":
            return " ".join([*values, "as the question's outcome"])
        quoted = [value if re.fullmatch(r"[\w.,=-]+", value) else f'"{value}"' for value in values]
        return " ".join(f"{flag(match[1])} {value}" for value in quoted) or flag(match[1])

    options = "|".join([*DATA_OPTIONS, *FIT_OPTIONS, "outcome"])
    value = r""""[^"]*"|'[^']*'|\[[^]]*\]|\{[^}]*\}|\.\.\.|(?=[\s.,]|$)"""
    return re.sub(
        rf"(?<![\w'\"-])({options})=({value})",
        respelt,
        message.replace("weights=False", "--unweighted"),
    )


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MarkovError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("markovcat", version("markovcat"))
        parser.exit()


def _repeated(command: ArgumentParser, name: str, metavar: str, help: str) -> None:
    command.add_argument(name, action="append", default=[], metavar=metavar, help=help)


def _data(command: ArgumentParser, options: dict[str, dict[str, Any]], required: bool) -> Any:
    group = command.add_argument_group("data")
    group.add_argument("--data", metavar="FILE", required=required, help="a CSV or Parquet file")
    for option, settings in options.items():
        group.add_argument(flag(option), **settings)
    return group


def _identify(command: ArgumentParser) -> None:
    command.add_argument("question", nargs="?", help='"P(Y | do(X), Z)"' + _OPTIONAL_QUESTION)
    _repeated(
        command, "--out", "FILE", "the derivation (.svg .tex .png .pdf .html) or proof (.json)"
    )
    _repeated(command, "--experiment", "NAMES[=FILE]", "an experiment at hand, and its data")
    command.add_argument(
        "--no-observation", action="store_true", help="only the experiments are at hand"
    )
    command.add_argument("--no-table", action="store_true", help="leave the model's tables unused")
    group = _data(command, DATA_OPTIONS | FIT_OPTIONS, required=False)
    group.add_argument("--interval", action="store_true", help="add bootstrap intervals")
    group.add_argument(
        "--difference",
        nargs=2,
        metavar=("X=A", "X=B"),
        help="the outcome's mean at the first values less that at the second",
    )


def _adjust(command: ArgumentParser) -> None:
    command.add_argument("question", nargs="?", help='"P(Y | do(X))"' + _OPTIONAL_QUESTION)
    _repeated(command, "--check", "NAMES", 'a set to check; "" is the empty set')
    _repeated(command, "--include", "NAME", "a covariate that every set must have")
    _repeated(command, "--exclude", "NAME", "a covariate that no set may have")
    command.add_argument(
        "--most", type=int, default=20, metavar="N", help="how many sets to list (default: 20)"
    )


def _query(command: ArgumentParser) -> None:
    command.add_argument("question", help='"P(Y | do(X=a), Z=b)"')


def _separated(command: ArgumentParser) -> None:
    command.add_argument("first", metavar="A", help="a name, or several with commas")
    command.add_argument("second", metavar="B", help="a name, or several with commas")
    _repeated(command, "--given", "NAME", "a condition")
    _repeated(command, "--out", "FILE", "the proof, as a picture or a .json certificate")


def _test(command: ArgumentParser) -> None:
    command.add_argument("--alpha", type=float, help="the family-wise error rate (default: 0.05)")
    _data(command, DATA_OPTIONS, required=True)


def _draw(command: ArgumentParser) -> None:
    command.add_argument(
        "--out", action="append", required=True, metavar="FILE", help=".svg .tex .png .pdf or .html"
    )
    _repeated(command, "--do", "NAME", "intervene on a variable first")
    command.add_argument("--graph", action="store_true", help="draw the mixed graph")
    command.add_argument("--direction", choices=("up", "down", "right", "left"))
    command.add_argument("--theme", choices=("light", "dark"))


def _check(command: ArgumentParser) -> None:
    command.add_argument("proof", metavar="PROOF.json")


_COMMANDS = {
    "identify": (_identify, "express an effect in what is observed, and evaluate it"),
    "query": (_query, "compute a probability from the model's mechanisms"),
    "separated": (_separated, "decide id-separation, or show an open path"),
    "adjust": (_adjust, "list or check adjustment sets"),
    "test": (_test, "test the graph's independences against data"),
    "draw": (_draw, "draw the model as a string diagram or a graph"),
    "check": (_check, "replay a certificate through the checker"),
}


def parser(first: str = "") -> ArgumentParser:
    """The parser of the command line. If its `first` word is a command, no other is set up."""
    root = _Parser(
        prog="markovcat",
        description="Causal questions answered with a formula, a checked proof and a number.",
        epilog="Exit status: 0 for an answer, 1 for a certificate that fails, 2 for bad input.",
    )
    root.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in [first] if first in _COMMANDS else _COMMANDS:
        add_options, summary = _COMMANDS[name]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name != "check":
            command.add_argument("model", help='a file, or dagitty text such as "X -> Y; X <-> Y"')
            _repeated(command, "--hide", "NAME", "treat a variable as latent")
        command.add_argument("--json", action="store_true", help="print one JSON object")
        add_options(command)
    return root
