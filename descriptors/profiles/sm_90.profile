# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_90 name=NVIDIA_H100_80GB_HBM3 measured=no
limits multiprocessors=132 cluster_blocks=16 l2_bytes=52428800 memory_bytes=85899345920
block threads=1024 shared_bytes=232448
multiprocessor threads=2048 blocks=32 registers=65536 shared_bytes=233472
bytes dram=3.02e+12 l2=6.27e+12 shared=3.35e+13 shared_scattered=9.56e+12 shuffle=3.35e+13 cluster=6.27e+12
instructions f32=3.35e+13 f64=1.67e+13 integer_multiply=1.67e+13 integer_add=1.67e+13
seconds dram_latency=3.54e-07 l2_latency=1.31e-07 barrier=2.02e-08 cluster_barrier=3.03e-07 launch=2.5e-06
