// A SEG-Y file's headers, as the attachment of a compressed stream.
#pragma once

#include <memory>

#include "io/segy.hpp"
#include "jobs/job.hpp"
#include "jobs/twz_file.hpp"

namespace tilework::detail {

void attach_headers(SegyReader& from, TwzWriter& to, const JobClock& clock);

/// Starts a SEG-Y file that has the headers of the traces in `box`.
std::unique_ptr<SegyWriter> restore_headers(TwzReader& from, const Box<3>& box,
                                            const StagedFile& to, const JobClock& clock);

}  // namespace tilework::detail
