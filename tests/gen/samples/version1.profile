# A profile of version 1, which every later cbgen must read.
profile version=1 arch=sm_86 name=Sample_GPU measured=yes
limits multiprocessors=10 cluster_blocks=1 l2_bytes=2097152 memory_bytes=4294967296
block threads=1024 shared_bytes=101376
multiprocessor threads=1536 blocks=16 registers=65536 shared_bytes=102400
bytes dram=1e+11 l2=2e+11 shared=3e+11 shared_scattered=4e+11 shuffle=5e+11 cluster=0
instructions f32=6e+11 f64=7e+11 integer_multiply=8e+11 integer_add=9e+11
seconds dram_latency=1e-07 l2_latency=2e-07 barrier=3e-07 cluster_barrier=0 launch=5e-07
