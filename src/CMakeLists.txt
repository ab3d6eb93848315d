tilework_library(tilework
  SOURCES core/device.cpp core/memory.cpp
          gridding/grid_cpu.cpp gridding/make_table.cpp gridding/sort_cpu.cpp gridding/taps_cpu.cpp
  PORTABLE core/copy.cpp gridding/w_kernels.cpp gridding/wprojection.cpp
  CUDA core/cuda_runtime.cu gridding/degrid_cuda.cu gridding/grid_cuda.cu gridding/sort_cuda.cu)
set_target_properties(tilework_tilework PROPERTIES OUTPUT_NAME tilework)
set_source_files_properties(core/device.cpp PROPERTIES
                            COMPILE_DEFINITIONS TILEWORK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilework_tilework PRIVATE hwy::hwy)
if(NOT TILEWORK_HAS_CUDA)
  target_sources(tilework_tilework PRIVATE core/cuda_absent.cpp)
endif()

