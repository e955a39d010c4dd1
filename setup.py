from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="krtod",
    version="0.1.0",
    description="Knowledge-retrieval dialog with JSA training, and spoken dialog state tracking",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=[*find_packages(include=["modeling_krtod*", "datasets_scripts*", "krtod", "krtod.*"]), "krtod_recipes"],
    package_dir={"krtod_recipes": "recipes"},
    package_data={"": ["*.yaml", "*/*.yaml", "*.jinja", "templates/*"]},
    entry_points={"console_scripts": ["krtod = krtod.__main__:main"]},
    install_requires=[
        "accelerate>=1.16",
        "bm25s>=0.3",
        "datasets>=5.2",
        "evaluate>=0.4.6",
        "filelock>=3.16",
        "h5py>=3.13",
        "huggingface_hub>=2.9",
        "jellyfish>=1.1",
        "jinja2>=3.1.6",
        "peft>=0.22",
        "openpyxl>=3.1.5",
        "psutil>=6.0",
        "pyyaml>=6.0.1",
        "rapidfuzz>=3.13",
        "sacrebleu>=2.5",
        "safetensors>=0.8",
        "soundfile>=0.13",
        "torch>=2.13",
        "transformers>=5.27.1,<6",
    ],
    extras_require={
        "speech": ["piper-tts>=1.3"],
        "serve": ["gradio>=6.34"],
        "dev": ["gradio>=6.34", "hypothesis", "mypy", "playwright", "pytest", "pytest-xdist", "ruff", "types-PyYAML"],
    },
)
