# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_80 name=NVIDIA_A100 measured=no
limits multiprocessors=108 cluster_blocks=1 l2_bytes=41943040 memory_bytes=42949672960
block threads=1024 shared_bytes=166912
multiprocessor threads=2048 blocks=32 registers=65536 shared_bytes=167936
bytes dram=1.4e+12 l2=3.65e+12 shared=1.95e+13 shared_scattered=5.57e+12 shuffle=1.95e+13 cluster=0
instructions f32=9.75e+12 f64=4.87e+12 integer_multiply=9.75e+12 integer_add=9.75e+12
seconds dram_latency=4.96e-07 l2_latency=1.84e-07 barrier=2.84e-08 cluster_barrier=0 launch=2.5e-06
