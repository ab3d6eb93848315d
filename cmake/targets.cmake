# Compiles the files as one unit. Reading the headers takes most of a file's time, and 8 s in nvcc.
function(tilework_unity_group target name language)
  if(language STREQUAL "CUDA")
    # CMake's own groups take CUDA only from version 3.31.
    list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" lines)
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/unity_${target}_${name}.cu)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${lines}")
    target_sources(${target} PRIVATE ${unit})
    set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  else()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
    # GCC takes the included files for headers.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# tilework_sources(<target> [<folder>] [SOURCES ...] [ALONE ...] [PORTABLE ...] [CUDA ...])
#
# Adds the files of one folder to a target. nvcc compiles PORTABLE files if there is a toolkit, and
# the C++ compiler if not. CUDA files are left out without one. With TILEWORK_UNITY, the files of one
# call make one unit for each compiler. ALONE is for C++ that cannot share a unit, such as a file that
# Highway includes again.
function(tilework_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;ALONE;PORTABLE;CUDA")
  set(folder ${arg_UNPARSED_ARGUMENTS})
  foreach(kind IN ITEMS SOURCES ALONE PORTABLE CUDA)
    list(TRANSFORM arg_${kind} REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/\\0")
    list(TRANSFORM arg_${kind} REPLACE "//" "/")
  endforeach()
  if(TILEWORK_HAS_CUDA)
    set(files_CXX ${arg_SOURCES})
    set(files_CUDA ${arg_PORTABLE} ${arg_CUDA})
    set_source_files_properties(${arg_PORTABLE} PROPERTIES LANGUAGE CUDA)
  else()
    set(files_CXX ${arg_SOURCES} ${arg_PORTABLE})
    set(files_CUDA "")
  endif()
  target_sources(${target} PRIVATE ${files_CXX} ${files_CUDA} ${arg_ALONE})
  if(files_CUDA)
    # The runtime is named as a library, so that a C++ project can link us without enabling CUDA.
    target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  endif()

  foreach(language IN ITEMS CXX CUDA)
    list(LENGTH files_${language} count)
    if(TILEWORK_UNITY AND count GREATER 1)
      list(GET files_${language} 0 first)
      cmake_path(GET first STEM first)
      string(MAKE_C_IDENTIFIER "${folder}_${first}" name)
      tilework_unity_group(${target} ${name} ${language} ${files_${language}})
    endif()
  endforeach()
endfunction()

# Gives a target of ours the project's standard, include path and warnings.
function(tilework_settings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's does not know that nvcc has C++20.
    target_compile_options(${target} PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  elseif(TILEWORK_HAS_CUDA)
    target_compile_features(${target} PUBLIC cuda_std_20)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE TILEWORK_CUDA=$<BOOL:${TILEWORK_HAS_CUDA}>)
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
                                             POSITION_INDEPENDENT_CODE ON)

  # Without contraction, an expression rounds as it is written on every CPU.
  set(host -Wall -Wextra -ffp-contract=off -fno-math-errno $<$<BOOL:${TILEWORK_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${host}>")
  if(TILEWORK_HAS_CUDA)
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None)
    separate_arguments(openmp UNIX_COMMAND "${OpenMP_CXX_FLAGS}")
    set(flags ${host} ${openmp})
    list(TRANSFORM flags REPLACE "(^|:)(-.+)" "\\1-Xcompiler=\\2")
    if(NOT SKBUILD) # Line numbers for profilers would be most of a wheel.
      list(APPEND flags -lineinfo)
    endif()
    list(APPEND flags $<$<BOOL:${TILEWORK_WERROR}>:--Werror=all-warnings>)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
  endif()
endfunction()

# Makes the library tilework::<name>, whose target is tilework_<name>.
function(tilework_library name)
  add_library(tilework_${name} STATIC)
  add_library(tilework::${name} ALIAS tilework_${name})
  set_target_properties(tilework_${name} PROPERTIES EXPORT_NAME ${name})
  tilework_settings(tilework_${name})
  target_include_directories(tilework_${name} PUBLIC
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(tilework_${name} PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=--include=${PROJECT_SOURCE_DIR}/src/core/register_early.h>)
  if(TILEWORK_INSTALL)
    install(TARGETS tilework_${name} EXPORT tilework)
  endif()
endfunction()
