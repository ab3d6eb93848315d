find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS)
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
# The RPATH keeps the build's paths to libraries, and finds cuFFT in NVIDIA's wheels.
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                      INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cufft/lib")

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION tilework)
  install(DIRECTORY ../include DESTINATION tilework) # Rules are compiled against these headers.
  install(TARGETS tilework_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(PROGRAMS ../cli/tilework-wsclean DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
