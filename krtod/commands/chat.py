"""Talk to a model in the terminal, and see the facts or the state behind each turn."""

import argparse
from collections.abc import Iterator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or Hub repository")
    parser.add_argument("--kb", metavar="FILE", help="the knowledge base that a bot answers from")


def _utterances() -> Iterator[str]:
    try:
        while text := input("you> ").strip():
            yield text
    except (EOFError, KeyboardInterrupt):
        print()


def run(args: argparse.Namespace) -> None:
    from modeling_krtod import InputError, KnowledgeBase

    from ..loading import load_pipeline

    kb = KnowledgeBase.coerce(args.kb)
    pipeline = load_pipeline(args.model)
    answers = pipeline.task == "knowledge-dialog"
    if args.kb and not answers:
        raise InputError(f"{args.model} tracks states, and has no use for --kb. Leave it out.")
    print("An empty line ends the conversation.")
    messages = []
    for text in _utterances():
        messages.append({"role": "user", "content": text})
        if answers:
            result = pipeline(messages, kb=kb)
            for fact in result["facts"]:
                print(f"     [{fact['score']:.2f}] {fact['entity']}, {fact['slot']}: {fact['value']}")
            print(f"bot> {result['response']}")
        else:
            result = pipeline(messages)
            print(f"     {'; '.join(f'{slot} = {value}' for slot, value in result['state'].items()) or 'no state yet'}")
        messages.append({"role": "assistant", "content": result.get("response", "")})
