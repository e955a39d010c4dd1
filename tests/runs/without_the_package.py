"""Loads models as remote code, with krtod out of reach, and prints what they hold and answer."""

import json
import sys

sys.modules.update(dict.fromkeys(["modeling_krtod", "datasets_scripts", "krtod", "peft", "datasets", "evaluate"]))

from transformers import AutoModel, AutoProcessor, pipeline  # noqa: E402

reports = []
for job in json.loads(sys.argv[1]):
    model = AutoModel.from_pretrained(job["model"], trust_remote_code=True)
    report = {"sums": {name: weight.double().sum().item() for name, weight in model.state_dict().items()}}
    if "task" in job:
        report["processor"] = type(AutoProcessor.from_pretrained(job["model"], trust_remote_code=True)).__name__
        bot = pipeline(job["task"], model=job["model"], trust_remote_code=True, device="cpu")
        report["answer"] = bot(job["messages"], **job["options"])
    if "snippet" in job:
        exec(job["snippet"])
    reports.append(report)
print(json.dumps(reports))
