# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_70 name=Tesla_V100 measured=no
limits multiprocessors=80 cluster_blocks=1 l2_bytes=6291456 memory_bytes=17179869184
block threads=1024 shared_bytes=98304
multiprocessor threads=2048 blocks=32 registers=65536 shared_bytes=98304
bytes dram=8.1e+11 l2=2.94e+12 shared=1.57e+13 shared_scattered=4.48e+12 shuffle=1.57e+13 cluster=0
instructions f32=7.83e+12 f64=3.92e+12 integer_multiply=7.83e+12 integer_add=7.83e+12
seconds dram_latency=4.58e-07 l2_latency=1.7e-07 barrier=2.61e-08 cluster_barrier=0 launch=2.5e-06
