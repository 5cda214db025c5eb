# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_86 name=NVIDIA_GeForce_RTX_3090 measured=no
limits multiprocessors=82 cluster_blocks=1 l2_bytes=6291456 memory_bytes=25769803776
block threads=1024 shared_bytes=101376
multiprocessor threads=1536 blocks=16 registers=65536 shared_bytes=102400
bytes dram=8.42e+11 l2=3.35e+12 shared=1.78e+13 shared_scattered=5.1e+12 shuffle=1.78e+13 cluster=0
instructions f32=1.78e+13 f64=2.79e+11 integer_multiply=8.92e+12 integer_add=8.92e+12
seconds dram_latency=4.12e-07 l2_latency=1.53e-07 barrier=2.35e-08 cluster_barrier=0 launch=2.5e-06
