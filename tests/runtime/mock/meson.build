# A stand-in for the driver, compiled against the toolkit's own header where there is one.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
toolkit_headers = nvcc.found() ? ['-isystem', fs.parent(fs.parent(nvcc.full_path())) / 'include'] : []
if cc.has_header('cudaTypedefs.h', args: toolkit_headers)
  test_tools += shared_library('cuda', 'libcuda.c', soversion: '1', c_args: toolkit_headers,
    build_by_default: false)
endif
