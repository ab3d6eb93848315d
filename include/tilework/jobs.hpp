// Whole jobs from file to file, as the command line runs them. Link `tilework::jobs`.
//
//   image_file, predict_file, simulate_file    radio/jobs.hpp
//   compress_file, decompress_file             compression/jobs.hpp
//   tortuosity_file                            diffusion/jobs.hpp
//   histogram_file                             jobs/histogram.hpp
#pragma once

#include "tilework/compression/jobs.hpp"
#include "tilework/diffusion/jobs.hpp"
#include "tilework/io.hpp"
#include "tilework/jobs/histogram.hpp"
#include "tilework/radio/jobs.hpp"
#include "tilework/radio/wsclean.hpp"
