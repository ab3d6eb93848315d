find_package(benchmark REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
# Debian's zfp-config.cmake fails in a project without the C language.
find_library(TILEWORK_ZFP zfp REQUIRED)

add_executable(tilework-bench)
tilework_sources(tilework-bench SOURCES boost_histograms.cpp cases.cpp codec.cpp main.cpp workloads.cpp
                                        wprojection.cpp
                                PORTABLE familiar_histograms.cpp histograms.cpp loops.cpp stencils.cpp
                                         wavefield.cpp
                                CUDA atomic_gridder.cu cub_sum.cu histogram_baselines.cu)
target_include_directories(tilework-bench PRIVATE ${PROJECT_SOURCE_DIR}/tests) # The plain loop.
target_link_libraries(tilework-bench PRIVATE tilework::tilework benchmark::benchmark Boost::headers
                                             ${TILEWORK_ZFP})
