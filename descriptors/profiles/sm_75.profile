# Unmeasured: documented limits, and rates estimated from the clock and the width of each unit.
profile version=1 arch=sm_75 name=Tesla_T4 measured=no
limits multiprocessors=40 cluster_blocks=1 l2_bytes=4194304 memory_bytes=17179869184
block threads=1024 shared_bytes=65536
multiprocessor threads=1024 blocks=16 registers=65536 shared_bytes=65536
bytes dram=2.88e+11 l2=1.53e+12 shared=4.07e+12 shared_scattered=1.16e+12 shuffle=8.14e+12 cluster=0
instructions f32=4.07e+12 f64=1.27e+11 integer_multiply=4.07e+12 integer_add=4.07e+12
seconds dram_latency=4.4e-07 l2_latency=1.64e-07 barrier=2.52e-08 cluster_barrier=0 launch=2.5e-06
