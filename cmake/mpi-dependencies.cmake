# Defines hfm_mpi_dependencies.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
add_library(hfm_mpi_dependencies INTERFACE)
target_link_libraries(hfm_mpi_dependencies INTERFACE MPI::MPI_CXX)
