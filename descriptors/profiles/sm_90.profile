# Measured by `cbgen probe`.
profile version=1 arch=sm_90 name=NVIDIA_H100_80GB_HBM3 measured=yes
limits multiprocessors=132 cluster_blocks=16 l2_bytes=52428800 memory_bytes=85017493504
block threads=1024 shared_bytes=232448
multiprocessor threads=2048 blocks=32 registers=65536 shared_bytes=233472
bytes dram=3.029e+12 l2=7.382e+12 shared=3.34e+13 shared_scattered=9.802e+12 shuffle=3.339e+13 cluster=3.9e+12
instructions f32=3.19e+13 f64=1.67e+13 integer_multiply=1.67e+13 integer_add=3.216e+13
seconds dram_latency=3.432e-07 l2_latency=1.47e-07 barrier=1.432e-08 cluster_barrier=4.597e-07 launch=3.259e-06
