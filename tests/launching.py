import os
import socket
import subprocess
import sys
from pathlib import Path

from safetensors.torch import load_file

RECIPES = Path(__file__).parents[1] / "recipes"


def launch(config, script, argv, processes=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", RECIPES / "accelerate" / config]
    command += ["--num_processes", str(processes), "--main_process_port", str(port), RECIPES / script, *argv]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-8000:]


def weights(folder):
    return load_file(folder / "model.safetensors")
