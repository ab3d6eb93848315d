find_package(benchmark REQUIRED)

add_executable(tilework-bench)
tilework_sources(tilework-bench SOURCES cases.cpp main.cpp workloads.cpp wprojection.cpp
                                PORTABLE loops.cpp stencils.cpp
                                CUDA atomic_gridder.cu cub_sum.cu)
target_include_directories(tilework-bench PRIVATE ${PROJECT_SOURCE_DIR}/tests) # The plain loop.
target_link_libraries(tilework-bench PRIVATE tilework::tilework benchmark::benchmark)
