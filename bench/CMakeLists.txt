find_package(benchmark REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)

add_executable(tilework-bench)
tilework_sources(tilework-bench SOURCES boost_histograms.cpp cases.cpp main.cpp workloads.cpp wprojection.cpp
                                PORTABLE familiar_histograms.cpp histograms.cpp loops.cpp stencils.cpp
                                CUDA atomic_gridder.cu cub_sum.cu histogram_baselines.cu)
target_include_directories(tilework-bench PRIVATE ${PROJECT_SOURCE_DIR}/tests) # The plain loop.
target_link_libraries(tilework-bench PRIVATE tilework::tilework benchmark::benchmark Boost::headers)
