"""What the trainers need of FSDP, on two CPU processes."""

import copy

import torch
import torch.distributed as dist
from tiny import make_model
from torch.distributed.fsdp import fully_shard

from modeling_krtod.modeling_generator import Row
from modeling_krtod.training.sharding import unsharded


def sample_then_step(rank, backbones, meeting_file):
    dist.init_process_group("gloo", f"file://{meeting_file}", world_size=2, rank=rank)
    whole, _ = make_model(backbones)
    model = fully_shard(copy.deepcopy(whole), mesh=dist.init_device_mesh("cpu", (2,)))
    rows = [Row((1, 2), (3, 4))]
    for _ in range(2):
        with unsharded(model), torch.no_grad():
            for _ in range(3 * rank):  # One process has nothing to sample.
                torch.testing.assert_close(model.generator(rows).log_likelihoods, whole.generator(rows).log_likelihoods)
        for each in (whole, model):
            each(generator_rows=rows).generator_log_likelihoods.sum().backward()
            torch.optim.SGD(each.generator.parameters(), 0.01).step()
    gathered = [weight.full_tensor() for weight in model.parameters()]
    torch.testing.assert_close(gathered, list(whole.parameters()))
    dist.destroy_process_group()


def test_sharded_processes_can_sample_different_amounts_between_steps(backbones, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(sample_then_step, (backbones, tmp_path / "meeting"), nprocs=2)
