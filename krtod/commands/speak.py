"""Pass the user turns of written dialogs through speech synthesis and Whisper."""

import argparse
from itertools import islice
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a file of dialogs, or a corpus name")
    parser.add_argument("--output", required=True, metavar="FILE.jsonl", help="the dialogs as they were heard")
    parser.add_argument("--split", help="the split of a corpus")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")
    parser.add_argument("--max_dialogs", type=int, help="speak only the first so many")
    parser.add_argument("--voices", nargs="+", default=["en_US-ljspeech-medium"], help="piper voices or .onnx files")
    parser.add_argument("--recognizer", default="openai/whisper-base", help="a Whisper model (default: %(default)s)")
    parser.add_argument("--language", default="en", help="the language spoken; '' for an English-only Whisper")
    parser.add_argument("--device", default="cpu", help="where Whisper runs, such as cuda")
    parser.add_argument(
        "--cache_dir", help="keeps what was heard, so that a rerun goes on (default: beside the output)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output file")


def run(args: argparse.Namespace) -> None:
    from tqdm.auto import tqdm

    from datasets_scripts import load_dialogs
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.training.speech_noise import SpeechNoise, add_speech_noise

    dialogs = load_dialogs(args.source, split=args.split, data_dir=args.data_dir)
    count = len(dialogs) if args.max_dialogs is None else min(max(args.max_dialogs, 0), len(dialogs))
    cache_dir = args.cache_dir or Path(args.output).with_name("speech-cache")
    noise = SpeechNoise(cache_dir, args.voices, args.recognizer, args.language or None, args.device)
    spoken = add_speech_noise(islice(dialogs, count), noise)
    write_dialogs(tqdm(spoken, "Speaking", count, unit="dialog"), args.output, args.overwrite)
    print(f"Wrote {count} dialogs to {args.output}")
