# The libraries are divided by what they must link, and not by domain, so that the kernels need no
# library of file formats and no FFTW. docs/architecture.md lists them.

tilework_library(tilework)
tilework_sources(tilework_tilework core
  SOURCES any_view.cpp cgroup.cpp device.cpp limits.cpp memory.cpp ranks.cpp threads.cpp
  PORTABLE copy.cpp
  CUDA cuda_runtime.cu)
tilework_sources(tilework_tilework loops
  SOURCES row_reader.cpp row_writer.cpp stencil_checks.cpp stencil_cpu.cpp stencil_gpu.cpp
          stencil_steps.cpp tiling.cpp
  ALONE sum_taps.cpp
  PORTABLE correlate.cpp ping_pong.cpp points.cpp sort.cpp)
tilework_sources(tilework_tilework histogram
  SOURCES bins.cpp plan.cpp
  PORTABLE bin_numbers.cpp numpy_api.cpp passes.cpp sample_chunks.cpp
  CUDA gpu_launch.cu)
tilework_sources(tilework_tilework sparse
  SOURCES checks.cpp
  PORTABLE blocks.cpp boxes.cpp cell_set.cpp insert.cpp levels.cpp morphology.cpp pack.cpp queries.cpp
           correlate.cpp state.cpp)
tilework_sources(tilework_tilework jit
  SOURCES reduce_by_bin.cpp sparse_stencil.cpp unit.cpp
  PORTABLE named_fold.cpp)
tilework_sources(tilework_tilework distributed
  SOURCES slab_stencil.cpp
  PORTABLE grid.cpp reductions.cpp)
tilework_sources(tilework_tilework radio/gridding
  SOURCES wprojection/grid_cpu.cpp wprojection/make_table.cpp wprojection/sort_cpu.cpp
  ALONE wprojection/taps_cpu.cpp
  PORTABLE ordering.cpp wprojection/w_kernels.cpp wprojection/wprojection.cpp
  CUDA wprojection/degrid_cuda.cu wprojection/grid_cuda.cu wprojection/sort_cuda.cu)
# Both tilework::imaging and tilework::io read angles, and neither links the other.
tilework_sources(tilework_tilework radio/imaging SOURCES angle.cpp)
tilework_sources(tilework_tilework compression/wavelet
  SOURCES wavelet.cpp
  ALONE transform_cpu.cpp
  CUDA transform_cuda.cu)
tilework_sources(tilework_tilework compression/codec
  SOURCES codec.cpp extremes.cpp header.cpp segment.cpp settings.cpp
  ALONE basis_cpu.cpp decode_cpu.cpp encode_cpu.cpp
  PORTABLE folding.cpp measure.cpp order.cpp
  CUDA decode_cuda.cu encode_cuda.cu extremes_cuda.cu)
tilework_sources(tilework_tilework diffusion/solver
  SOURCES coarsest.cpp conjugate_gradients.cpp solver.cpp
  PORTABLE cell_system.cpp cell_values.cpp clusters.cpp halo.cpp multigrid.cpp tortuosity.cpp)
set_target_properties(tilework_tilework PROPERTIES OUTPUT_NAME tilework)
target_compile_definitions(tilework_tilework PRIVATE TILEWORK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilework_tilework PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
# These let a user's rule be a lambda, and call std::max or index a std::array.
target_compile_options(tilework_tilework INTERFACE
                       "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;--expt-relaxed-constexpr>")
if(TILEWORK_HAS_CUDA)
  cmake_path(GET CUDA_cudart_static_LIBRARY PARENT_PATH libraries)
  target_compile_definitions(tilework_tilework PRIVATE TILEWORK_CUDA_LIBRARIES="${libraries}")
else()
  tilework_sources(tilework_tilework core SOURCES cuda_absent.cpp)
endif()

if(TILEWORK_HAS_MPI)
  tilework_library(mpi)
  tilework_sources(tilework_mpi mpi SOURCES mpi.cpp)
  target_link_libraries(tilework_mpi PUBLIC tilework::tilework MPI::MPI_CXX)
endif()

if(TILEWORK_FFT)
  tilework_library(fft)
  tilework_sources(tilework_fft fft SOURCES fft.cpp fftw.cpp CUDA cufft.cu)
  target_link_libraries(tilework_fft PUBLIC tilework::tilework PRIVATE PkgConfig::tilework_fftw)

  tilework_library(imaging)
  tilework_sources(tilework_imaging radio/gridding/wstacking
    SOURCES planes_cpu.cpp design.cpp kernel.cpp
    ALONE taps_cpu.cpp
    PORTABLE wstacking.cpp
    CUDA planes_cuda.cu taps_cuda.cu)
  tilework_sources(tilework_imaging radio/imaging
    SOURCES checks.cpp measurement_operator.cpp telescope.cpp w_slices.cpp
    PORTABLE batch_operator.cpp cell_factors.cpp field.cpp flat_psf.cpp image_sum.cpp measure.cpp predict.cpp
             projected_sum.cpp weights.cpp)
  tilework_sources(tilework_imaging radio/deconvolution
    SOURCES beam.cpp centring.cpp clean.cpp clean_options.cpp psf_tables.cpp
    PORTABLE convolver.cpp deconvolver.cpp hogbom.cpp noise.cpp planes.cpp pyramid.cpp restore.cpp
             scale_set.cpp site_ranking.cpp sky_model.cpp)
  tilework_sources(tilework_imaging radio/calibration
    SOURCES gains.cpp solver.cpp stefcal.cpp
    PORTABLE correction.cpp)
  target_link_libraries(tilework_imaging PUBLIC tilework::fft PRIVATE hwy::hwy)
endif()

if(TILEWORK_IO)
  tilework_library(io)
  tilework_sources(tilework_io io
    SOURCES array_file.cpp bar_chart.cpp binary_file.cpp bmp_page.cpp file_kind.cpp npy_header.cpp
            npy_reader.cpp pages.cpp png.cpp png_page.cpp scan_file.cpp slice_folder.cpp slice_names.cpp
            staged_file.cpp tiff_description.cpp tiff_pages.cpp)
  tilework_sources(tilework_io radio/formats
    SOURCES dates.cpp fits_coordinates.cpp fits_file.cpp fits_image.cpp fits_model.cpp sources.cpp
            stokes.cpp uvfits_rewriter.cpp uvfits_flags.cpp uvfits_layout.cpp uvfits_reader.cpp
            uvfits_sources.cpp uvfits_writer.cpp array_rows.cpp pass.cpp visibility_reader.cpp
            visibility_source.cpp sky_picture.cpp source_list.cpp source_list_reader.cpp
            gain_plot.cpp gain_table.cpp)
  find_path(TILEWORK_STB_INCLUDE stb_easy_font.h PATH_SUFFIXES stb REQUIRED) # Debian's libstb-dev.
  target_include_directories(tilework_io SYSTEM PRIVATE ${TILEWORK_STB_INCLUDE})
  target_link_libraries(tilework_io PUBLIC tilework::tilework
                                    PRIVATE PkgConfig::tilework_cfitsio PNG::PNG TIFF::TIFF ZLIB::ZLIB
                                            Threads::Threads)
  if(TILEWORK_HAS_CASACORE)
    tilework_sources(tilework_io radio/formats
      SOURCES measurement_set.cpp ms_coordinates.cpp ms_decoder.cpp ms_rewriter.cpp ms_writer.cpp
      ALONE casa_table.cpp new_measurement_set.cpp staged_column.cpp)
    set_source_files_properties(radio/formats/casa_table.cpp radio/formats/new_measurement_set.cpp
                                radio/formats/staged_column.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
    target_link_libraries(tilework_io PRIVATE tilework_casacore)
  else()
    tilework_sources(tilework_io radio/formats SOURCES casacore_absent.cpp)
  endif()
endif()

if(TILEWORK_FFT AND TILEWORK_IO)
  tilework_library(jobs)
  tilework_sources(tilework_jobs jobs SOURCES file_chunks.cpp histogram_file.cpp job.cpp)
  tilework_sources(tilework_jobs radio/jobs
    SOURCES batches.cpp clean_setup.cpp image_checks.cpp image_file.cpp image_outputs.cpp image_plane.cpp
            memory_plan.cpp model_parts.cpp predict_file.cpp prediction.cpp
            selfcal_file.cpp selfcal_outputs.cpp simulate_file.cpp spectral_planes.cpp wsclean_files.cpp
            wsclean_images.cpp wsclean_job.cpp wsclean_selection.cpp)
  tilework_sources(tilework_jobs compression
    SOURCES formats/segy_files.cpp formats/segy_format.cpp
            formats/segy_layout.cpp formats/twz_file.cpp jobs/compress_file.cpp jobs/decompress_file.cpp
            jobs/segy_headers.cpp)
  tilework_sources(tilework_jobs diffusion/jobs SOURCES pore_mask.cpp tortuosity_file.cpp)
  target_link_libraries(tilework_jobs PUBLIC tilework::imaging tilework::io
                                      PRIVATE PkgConfig::tilework_cfitsio ZLIB::ZLIB)
endif()
