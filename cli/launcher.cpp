#include "launcher.hpp"

#include <cstdlib>
#include <string_view>

#include "terminal.hpp"

#ifdef TILEWORK_MPI
#include "tilework/mpi.hpp"
#endif

namespace tilework::cli {
namespace {

// Starting MPI takes a good part of a second, so a lone process does without.
bool has_company() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

#ifdef TILEWORK_MPI
class MpiSession {
 public:
  MpiSession() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession() { MPI_Finalize(); }
};
#endif

}  // namespace

bool on_every_rank([[maybe_unused]] const std::vector<std::string>& arguments,
                   const std::function<void(const Ranks&)>& command) {
  if (!has_company()) {
    command({});
    return true;
  }
#ifdef TILEWORK_MPI
  const MpiSession session;
  const Ranks ranks = mpi_ranks(MPI_COMM_WORLD);
  try {
    ranks.together([&] {
      // Ranks that were given different files would otherwise mix them in one result.
      std::string all;
      for (const std::string& argument : arguments) all += argument + '\0';
      detail::require_same(ranks, "arguments", std::hash<std::string>()(all));
      command(ranks);
    });
    return true;
  } catch (const Error& error) {
    if (ranks.rank() == 0) print_message("error", error.what());
    return false;
  }
#else
  detail::fail(
      "this tilework was built without MPI, so its ranks cannot share the work. Install that ",
      "(on Debian or Ubuntu: sudo apt install libopenmpi-dev), and build again with ",
      "-DTILEWORK_MPI=ON");
#endif
}

}  // namespace tilework::cli
