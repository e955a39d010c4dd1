"""Where each corpus's files are: in the user's data folder, or else at their publisher, at a pinned revision."""

from pathlib import Path
from typing import NamedTuple

import datasets

from modeling_krtod.errors import InputError

GITHUB_FILES = "https://raw.githubusercontent.com"
GITHUB = "https://github.com"
_CONVLAB = f"{GITHUB_FILES}/ConvLab/ConvLab-3/2a168fc/data"
_DSTC11_GOLD = "BUTSpeechFIT/MultiWOZ_Evaluation/513ab5b/speech_aware_dialogue/test-dstc11.2022-1102.gold.json"


class Source(NamedTuple):
    """`{}` stands for the rest of the path. With `member`, the URL is an archive and `member` a pattern within it."""

    url: str
    member: str | None = None


# By the start of a path in the data folder. The first that fits is used.
SOURCES = {
    "convlab/kvret/kvret_entities.json": Source(f"{GITHUB_FILES}/LooperXX/DF-Net/20e51a6/data/KVR/kvret_entities.json"),
    "convlab/": Source(f"{_CONVLAB}/unified_datasets/{{}}"),
    "camrest-kb/": Source(f"{GITHUB_FILES}/rashad101/DialoKG/1843e8d/data/camrest/raw/{{}}"),
    "crosswoz/": Source(f"{_CONVLAB}/crosswoz/{{}}"),
    "dstc2/dstc2_traindev": Source(f"{GITHUB}/matthen/dstc/releases/download/v1/dstc2_traindev.tar.gz", "data/.."),
    "dstc2/dstc2_test": Source(f"{GITHUB}/matthen/dstc/releases/download/v1/dstc2_test.tar.gz", "data/.."),
    "dstc11/test.txt": Source("https://storage.googleapis.com/gresearch/dstc11/test-dstc11.2022-09-21.txt"),
    "dstc11/test.gold.json": Source(f"{GITHUB_FILES}/{_DSTC11_GOLD}"),
    "mobilecs/": Source(f"{GITHUB_FILES}/SereTOD/SereTOD2022/a38b9de/data/{{}}"),
    "multiwoz21/": Source(f"{_CONVLAB}/multiwoz/{{}}.zip", "{}"),
    "multiwoz22": Source(f"{GITHUB}/budzianowski/multiwoz/archive/fe0c8e6.zip", "*/data/MultiWOZ_2.2"),
    "names/": Source(f"{GITHUB_FILES}/kelvins/US-Cities-Database/ab09619/csv/{{}}"),
    "sgd/": Source(f"{GITHUB}/google-research-datasets/dstc8-schema-guided-dialogue/archive/e852981.zip", "*/{}"),
}


def locate(root: Path | None, relative: str) -> Path:
    """The file or folder at `relative`. A corpus with a folder under `root` is never mixed with a download."""
    if root and not root.is_dir():
        raise InputError(f"The data folder {root} does not exist. Correct --data_dir or KRTOD_DATA_DIR.")
    corpus_folder = Path(*Path(relative).parts[: 2 if relative.startswith("convlab/") else 1])
    if root and (root / corpus_folder).is_dir():
        if not (root / relative).exists():
            raise InputError(f"{root / relative} is missing. Add it, or unset the data folder to download it.")
        return root / relative
    prefix = next(prefix for prefix in SOURCES if relative.startswith(prefix))
    source, rest = SOURCES[prefix], relative.removeprefix(prefix)
    url = source.url.format(rest)
    # A pinned file cannot change, so a cached copy is used without asking the server.
    manager = datasets.DownloadManager(download_config=datasets.DownloadConfig(use_etag=False), record_checksums=False)
    try:
        if source.member is None:
            return Path(manager.download(url))
        return next(Path(manager.download_and_extract(url)).glob(source.member.format(rest))).resolve()
    except (OSError, StopIteration) as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Put the corpus at DIR/{relative}, "
            "and pass --data_dir DIR or set KRTOD_DATA_DIR."
        ) from error
