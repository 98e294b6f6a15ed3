"""`markovcat check`: replay a certificate, and say whether it answers a question."""

from argparse import ArgumentParser, Namespace

from markovcat.bounds_checker.certificate import FORMAT as BOUNDS_FORMAT
from markovcat.bounds_checker.certificate import Evidence, check
from markovcat.cli.answer import Answer
from markovcat.cli.arguments import add_laws, add_repeated
from markovcat.cli.outputs import add_outputs, article_options, check_outputs, write_evidence
from markovcat.errors import MarkovError
from markovcat.files import read_certificate
from markovcat.names import printable
from markovcat.notation.assumptions import explained
from markovcat.progress import working
from markovcat.proofs.proof import Proof, from_certificate

_AT_HAND = ("hide", "experiment", "no_observation", "law", "differs", "indicator", "monotone")


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("proof", metavar="FILE.json", help="a proof, or a certificate of bounds")
    group = command.add_argument_group("what it must prove")
    group.add_argument("--model", help='a file, or dagitty text such as "X -> Y; X <-> Y"')
    group.add_argument("--question", help='such as "P(Y | do(X))"')
    add_repeated(command, "--hide", "NAME", "treat a variable of the model as latent")
    add_laws(command)
    add_repeated(command, "--monotone", "EDGE", "an edge that bounds may take to be monotone")
    add_outputs(command, "the proof as .svg .tex .png .pdf or .html")


def run(options: Namespace) -> Answer:
    check_outputs(options, "proof")
    pair = options.model, options.question
    asked = pair != (None, None) or any(getattr(options, name) for name in _AT_HAND)
    if asked and None in pair:
        raise MarkovError("To check what a certificate proves, give both --model and --question.")
    with working("Checking"):
        content = read_certificate(options.proof)
        if isinstance(content, dict) and content.get("format") == BOUNDS_FORMAT:
            if options.out:
                raise MarkovError("A certificate of bounds has no derivation. Leave out --out.")
            return _bounds(check(content), options)
        proof = from_certificate(content)
    data = {
        "checked": True,
        "statement": str(proof.statement),
        "legend": proof.legend,
        "assumptions": list(map(str, proof.assumptions)),
        "in_words": explained(proof.assumptions),
    }
    answer = Answer(["The certificate checks.", str(proof)], data)
    if asked:
        _add_relevance(answer, proof, options)
    for path in options.out:
        write_evidence(answer, proof, path, article_options(options))
    return answer


def _bounds(evidence: Evidence, options: Namespace) -> Answer:
    """The bounds, with the graph and the tables that they are about."""
    from markovcat.causal.partial_identification.result import certified

    found, program = certified(evidence), evidence.program
    structure = program.structure
    graph = [f"{parent} -> {name}" for name, some in structure.parents.items() for parent in some]
    graph += [f"a common cause of {', '.join(children)}" for children in structure.causes]
    tables = [f"{law}: {sum(rows.values())} in all" for law, rows in program.tables.items()]
    states = [f"{name}: {', '.join(each)}" for name, each in structure.states.items()]
    data = {"checked": True, **found.as_data(), "graph": graph, "states": states, "tables": tables}
    answer = Answer(["The certificate checks.", str(found)], data)
    answer.section("Graph:", map(printable, graph))
    answer.section("States:", map(printable, states))
    answer.section("Tables:", map(printable, tables))
    if options.model is not None:
        reason = _objection(evidence, options)
        about = "about that question and model."
        answer.paragraph(printable(f"It is not {about} {reason}" if reason else f"It is {about}"))
        answer.data |= {"answers": not reason, "reason": reason}
        answer.status = 1 if reason else 0
    return answer


def _objection(evidence: Evidence, options: Namespace) -> str | None:
    from markovcat.causal.partial_identification.relevance import monotone_edges, objection
    from markovcat.cli.inputs import at_hand, model_of
    from markovcat.graphs.at_hand import laws_at_hand
    from markovcat.questions.parser import parse_question

    model = model_of(options)
    graph = model.graph
    laws = laws_at_hand(model.without_marks().graph, **at_hand(graph, options)[0])
    question = parse_question(options.question, graph.parents)
    return objection(evidence, graph, question, laws, monotone_edges(graph, options.monotone))


def _add_relevance(answer: Answer, proof: Proof, options: Namespace) -> None:
    from markovcat.cli.inputs import at_hand, model_of

    model = model_of(options)
    verdict = proof.answers(model, options.question, **at_hand(model.graph, options)[0])
    answer.paragraph(verdict)
    answer.status = 0 if verdict else 1
    answer.data |= {
        "answers": verdict.holds,
        "question": str(verdict.question),
        "laws": list(map(str, verdict.laws)),
        "reason": verdict.reason,
        "formula": verdict.formula,
        "almost_surely": verdict.almost_surely,
        "conditions": list(map(str, verdict.conditions)),
    }
