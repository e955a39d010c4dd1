# A copy of the model on each GPU. Set --num_processes to the number of GPUs in all.
# For several nodes, add --num_machines, --machine_rank, --main_process_ip and --main_process_port.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
