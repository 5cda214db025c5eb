# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_89 name=NVIDIA_GeForce_RTX_4090 measured=no
limits multiprocessors=128 cluster_blocks=1 l2_bytes=75497472 memory_bytes=25769803776
block threads=1024 shared_bytes=101376
multiprocessor threads=1536 blocks=24 registers=65536 shared_bytes=102400
bytes dram=9.07e+11 l2=7.74e+12 shared=4.13e+13 shared_scattered=1.18e+13 shuffle=4.13e+13 cluster=0
instructions f32=4.13e+13 f64=6.45e+11 integer_multiply=2.06e+13 integer_add=2.06e+13
seconds dram_latency=2.78e-07 l2_latency=1.03e-07 barrier=1.59e-08 cluster_barrier=0 launch=2.5e-06
