# A project of its own, built against an installed cbgen.
cmake_minimum_required(VERSION 3.20)
project(cbgen-examples C)

set(ARCH sm_90 CACHE STRING "The GPU that emitted kernels are for")
set(PACK_ARCH sm_90,host CACHE STRING "The devices that the pack is for")

find_package(cbgen REQUIRED)
add_library(demo STATIC demo.c)
target_link_libraries(demo m)

add_executable(jit jit.c demo_plan.c)
target_link_libraries(jit demo cbgen::cbgen)

add_custom_command(OUTPUT demo.pack DEPENDS cbgen::command fft.cbd ntt.cbd wht.cbd
  COMMAND cbgen::command pack fft.cbd ntt.cbd wht.cbd --arch ${PACK_ARCH} -o ${PROJECT_BINARY_DIR}/demo.pack
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
add_executable(pack pack.c demo_plan.c demo.pack)
target_link_libraries(pack demo cbgen::cbrun)

find_package(CUDAToolkit)
if(NOT CUDAToolkit_FOUND)
  return()
endif()
enable_language(CUDA)

add_executable(first first.c)
target_link_libraries(first cbgen::cbgen CUDA::cudart)

cbgen_add_kernels(kernels ARCH ${ARCH} KERNELS demo_fft fft.cbd demo_ntt ntt.cbd demo_wht wht.cbd)
add_executable(build_tree build_tree.c)
target_link_libraries(build_tree demo kernels CUDA::cudart_static)
