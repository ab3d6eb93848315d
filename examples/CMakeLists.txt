# A whole project: copy this folder, and point CMAKE_PREFIX_PATH at an installed tilework.
cmake_minimum_required(VERSION 3.25)
project(tilework_examples LANGUAGES CXX)
enable_testing()

if(PROJECT_IS_TOP_LEVEL)
  find_package(tilework 0.1 REQUIRED COMPONENTS io)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release) # Rules are compiled here, so their speed is set here.
  endif()
endif()

# nvcc must compile any file whose rules run on a GPU.
if(TILEWORK_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${TILEWORK_CUDA_ARCHITECTURES})
  endif()
  enable_language(CUDA)
  set_source_files_properties(heat.cpp spots.cpp wave.cpp PROPERTIES LANGUAGE CUDA)
endif()

foreach(example IN ITEMS heat spots wave)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE tilework::io)
  if(PROJECT_IS_TOP_LEVEL)
    add_test(NAME ${example} COMMAND ${example} ${example}.png)
  endif()
endforeach()
