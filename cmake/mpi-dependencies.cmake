# Defines hfm_mpi_dependencies.
option(HFM_MPI "Run on several ranks with MPI" ON)
add_library(hfm_mpi_dependencies INTERFACE)
if(HFM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  target_link_libraries(hfm_mpi_dependencies INTERFACE MPI::MPI_CXX)
endif()
