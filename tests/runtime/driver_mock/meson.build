# A stand-in for the driver, compiled against the toolkit's own header where there is one.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
toolkit_headers = nvcc.found() ? ['-isystem', fs.parent(fs.parent(nvcc.full_path())) / 'include'] : []
if cc.has_header('cudaTypedefs.h', args: toolkit_headers)
  # Only its soname is the driver's, so only a test that loads it by path meets it.
  test_tools += shared_module('mock-driver', 'libcuda.c', c_args: toolkit_headers,
    link_args: '-Wl,-soname,libcuda.so.1', build_by_default: false)
endif
