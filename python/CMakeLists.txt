find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS)
tilework_settings(_core)
tilework_sources(_core SOURCES native/arrays.cpp native/codec.cpp native/diffusion.cpp
                               native/filters.cpp native/gridding.cpp native/histograms.cpp native/imaging.cpp
                               native/module.cpp native/observations.cpp native/rules.cpp
                               native/sparse.cpp
                       PORTABLE native/portable.cpp)
target_link_libraries(_core PRIVATE tilework::jobs)
if(TILEWORK_HAS_CUDA)
  target_compile_definitions(_core PRIVATE TILEWORK_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR})
else()
  target_compile_definitions(_core PRIVATE TILEWORK_CUDA_MAJOR=0)
endif()
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
                                  LINKER:-Bsymbolic)
if(SKBUILD)
  # The RPATH keeps the build's paths to libraries, and finds cuFFT in NVIDIA's wheels.
  set(nvidia cu13 cufft)
  list(TRANSFORM nvidia REPLACE ".+" "$ORIGIN/../nvidia/\\0/lib")
  set_target_properties(_core tilework_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                                      INSTALL_RPATH "${nvidia}")
  set_target_properties(tilework_cli PROPERTIES OUTPUT_NAME tilework-command)
  install(TARGETS _core tilework_cli DESTINATION tilework)
  install(DIRECTORY ../include DESTINATION tilework) # Rules are compiled against these headers.
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tilework)
  install(PROGRAMS ../cli/tilework-wsclean DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
