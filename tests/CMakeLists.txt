find_package(GTest REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# These tests call only compiled code, so optimising them further would only slow the build.
add_library(compiled-call-tests OBJECT)
tilework_settings(compiled-call-tests)
target_compile_options(compiled-call-tests PRIVATE -O1)
tilework_sources(compiled-call-tests
  SOURCES support/main.cpp core/array_test.cpp core/process_test.cpp fft/fft_test.cpp
          diffusion/solver_test.cpp diffusion/tortuosity_test.cpp
          sparse/pack_test.cpp stress/calls.cpp stress/threads_test.cpp)
tilework_sources(compiled-call-tests loops SOURCES correlate_test.cpp overlap_test.cpp)
tilework_sources(compiled-call-tests histogram SOURCES bins_test.cpp numpy_api_test.cpp)
tilework_sources(compiled-call-tests radio/gridding/wprojection
  SOURCES make_table_test.cpp property_test.cpp wprojection_test.cpp)
tilework_sources(compiled-call-tests radio/gridding/wstacking SOURCES wstacking_test.cpp)
tilework_sources(compiled-call-tests radio
  SOURCES deconvolution/clean_test.cpp deconvolution/parts_test.cpp imaging/angle_test.cpp
          imaging/imager_test.cpp imaging/weights_test.cpp jobs/jobs_test.cpp
          calibration/calibration_test.cpp)
tilework_sources(compiled-call-tests compression/codec
  SOURCES arrays_test.cpp codec_test.cpp damage_test.cpp stores_test.cpp)
tilework_sources(compiled-call-tests compression ALONE jobs/compress_test.cpp wavelet/wavelet_test.cpp)
target_include_directories(compiled-call-tests PUBLIC .)
target_link_libraries(compiled-call-tests PUBLIC tilework::jobs GTest::gmock rapidcheck hwy::hwy PNG::PNG)

# These instantiate the templates, as a user's code does.
add_executable(tilework-tests)
tilework_settings(tilework-tests)
tilework_sources(tilework-tests CUDA core/stream_test.cu stress/strain_test.cu)
tilework_sources(tilework-tests loops
  ALONE host_only_test.cpp rounding_test.cpp
  PORTABLE loops_test.cpp stencil_2d_test.cpp stencil_3d_test.cpp stencil_fields_test.cpp
  CUDA gpu_test.cu)
tilework_sources(tilework-tests loops PORTABLE checked_test.cpp) # Its macro must come first.
set_source_files_properties(loops/rounding_test.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
tilework_sources(tilework-tests histogram PORTABLE deterministic_test.cpp general_test.cpp
                                          CUDA graph_test.cu)
tilework_sources(tilework-tests sparse PORTABLE model_test.cpp sparse_test.cpp stencil_test.cpp)
target_link_libraries(tilework-tests PRIVATE compiled-call-tests)
add_test(NAME library COMMAND tilework-tests --gtest_brief=1)

if(TILEWORK_HAS_MPI)
  add_executable(tilework-mpi-tests)
  tilework_settings(tilework-mpi-tests)
  tilework_sources(tilework-mpi-tests distributed SOURCES main.cpp
                                                  PORTABLE grid_test.cpp ranks_test.cpp slabs_test.cpp)
  target_include_directories(tilework-mpi-tests PRIVATE .)
  target_link_libraries(tilework-mpi-tests PRIVATE tilework::mpi GTest::gmock rapidcheck)
  foreach(ranks RANGE 1 4)
    add_test(NAME ranks${ranks} COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe --allow-run-as-root
                                        -n ${ranks} $<TARGET_FILE:tilework-mpi-tests> --gtest_brief=1)
    set_tests_properties(ranks${ranks} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks}
                         ENVIRONMENT LSAN_OPTIONS=detect_leaks=0) # MPI never frees its tables.
  endforeach()
endif()

add_test(NAME architectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/architectures.cmake)

set(pytest Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider)
add_test(NAME misuse COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/loops)
set_tests_properties(misuse PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
add_test(NAME report COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/bench)
if(TILEWORK_CLI)
  add_test(NAME command COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(command PROPERTIES ENVIRONMENT TILEWORK=$<TARGET_FILE:tilework_cli>)
  if(TILEWORK_HAS_MPI)
    set_property(TEST command APPEND PROPERTY ENVIRONMENT TILEWORK_MPIRUN=${MPIEXEC_EXECUTABLE})
  endif()
  if(NOT TILEWORK_HAS_CASACORE)
    set_property(TEST command APPEND PROPERTY ENVIRONMENT TILEWORK_WITHOUT_CASACORE=1)
  endif()
endif()

if(TILEWORK_CLI)
  add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/install-and-test ${Python3_EXECUTABLE}
                               ${CMAKE_CURRENT_BINARY_DIR}/python -DTILEWORK_CUDA=${TILEWORK_HAS_CUDA}
                               -DTILEWORK_UNITY=${TILEWORK_UNITY}
                               -DTILEWORK_WERROR=${TILEWORK_WERROR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
endif()

# Separate projects that use tilework, in each of the two ways.
function(add_package_test name source)
  add_test(NAME ${name} COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test
           ${source} ${CMAKE_CURRENT_BINARY_DIR}/${name}
           --build-generator ${CMAKE_GENERATOR} --build-noclean
           --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                           "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" ${ARGN}
           --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
endfunction()

set(package ${CMAKE_CURRENT_SOURCE_DIR}/package)
add_package_test(add_subdirectory ${package} -DTILEWORK_SOURCE=${PROJECT_SOURCE_DIR} -DTILEWORK_CUDA=OFF
                 -DTILEWORK_FFT=OFF -DTILEWORK_IO=OFF -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
                 -DTILEWORK_WERROR=${TILEWORK_WERROR} -DTILEWORK_UNITY=${TILEWORK_UNITY})
if(TILEWORK_INSTALL)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_package_test(find_package ${package} -DCMAKE_PREFIX_PATH=${prefix})
  # For the oldest GPUs, whose loads take another path.
  add_package_test(examples ${PROJECT_SOURCE_DIR}/examples -DCMAKE_PREFIX_PATH=${prefix}
                   -DCMAKE_CUDA_ARCHITECTURES=75-virtual --no-warn-unused-cli)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(find_package examples PROPERTIES FIXTURES_REQUIRED installed)
endif()
