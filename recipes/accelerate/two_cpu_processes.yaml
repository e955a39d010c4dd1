# Two processes over gloo on a machine without a GPU. MULTI_GPU is the launcher that needs no MPI.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
main_process_port: 29511
