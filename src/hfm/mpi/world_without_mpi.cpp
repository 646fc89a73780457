// Stands in for world.cpp in a build with HFM_MPI=OFF: the world is this process.
#include <cstdlib>
#include <ctime>

#include "hfm/mpi/world.h"

namespace hfm {

void start_mpi() {}
void finish_mpi() {}
void abort_mpi(int status) { std::_Exit(status); }

std::string mpi_version() { return "none"; }
bool mpi_speaks_pmi() { return false; }
std::string launcher_advice() { return "this hfm was built without MPI, so start one copy with several threads"; }

Group mpi_world() { return {}; }
uint64_t mpi_bytes_sent() { return 0; }
double work_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace hfm
