# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_120 name=NVIDIA_GeForce_RTX_5090 measured=no
limits multiprocessors=170 cluster_blocks=8 l2_bytes=100663296 memory_bytes=34359738368
block threads=1024 shared_bytes=101376
multiprocessor threads=1536 blocks=24 registers=65536 shared_bytes=102400
bytes dram=1.61e+12 l2=9.83e+12 shared=5.24e+13 shared_scattered=1.5e+13 shuffle=5.24e+13 cluster=9.83e+12
instructions f32=5.24e+13 f64=8.19e+11 integer_multiply=2.62e+13 integer_add=2.62e+13
seconds dram_latency=2.9e-07 l2_latency=1.08e-07 barrier=1.66e-08 cluster_barrier=2.49e-07 launch=2.5e-06
