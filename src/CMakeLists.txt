# Three libraries, and the one that sees MPI. A folder includes only folders that stand before it here.
set(core_folders base parallel arrays kernels box_kernels image data synth network pretrained extractors learn measure heads annd detect detect_training model train audit)
set(files_folders files runtime codecs archives tables annotations sources outputs)
set(mpi_folders mpi)
set(tasks_folders tasks report sweep slurm)

# Adds the sources of these folders. A unity build compiles each folder as one unit.
function(add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS hfm/${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

foreach(part core files mpi tasks)
  add_library(hfm_${part} STATIC)
  add_library(hfm::${part} ALIAS hfm_${part})
  set_target_properties(hfm_${part} PROPERTIES EXPORT_NAME ${part})
  add_folders(hfm_${part} ${${part}_folders})
endforeach()
if(HFM_MPI)
  set_source_files_properties(hfm/mpi/world_without_mpi.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  set_source_files_properties(hfm/mpi/world.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
target_link_libraries(hfm_core PUBLIC $<BUILD_INTERFACE:hfm_core_dependencies>)
target_link_libraries(hfm_files PUBLIC hfm_core $<BUILD_INTERFACE:hfm_files_dependencies>)
target_link_libraries(hfm_mpi PUBLIC hfm_files $<BUILD_INTERFACE:hfm_mpi_dependencies>)
target_link_libraries(hfm_tasks PUBLIC hfm_files)

add_library(hfm INTERFACE)
add_library(hfm::hfm ALIAS hfm)
target_link_libraries(hfm INTERFACE hfm_tasks hfm_mpi)

# Highway includes a kernel's source once for each instruction set.
file(GLOB kernels CONFIGURE_DEPENDS hfm/kernels/*.cpp hfm/box_kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${HFM_KERNEL_OPTIONS}")
# GCC would move addresses through vector registers, where they wait behind the multiplications.
set_property(SOURCE hfm/kernels/correlate.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
if(HFM_SANITIZE)
  # Otherwise every vector would live in checked memory, and the kernels would run a hundred times slower.
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize-address-use-after-scope)
endif()

# The presets are compiled in, so the program needs no file beside it.
file(GLOB preset_files CONFIGURE_DEPENDS hfm/model/presets/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
foreach(file IN LISTS preset_files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND presets "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "@presets@" @ONLY)

target_include_directories(hfm_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                    PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(hfm_core PRIVATE HFM_VERSION="${PROJECT_VERSION}")
target_compile_features(hfm_core PUBLIC cxx_std_20)

add_executable(hfm_program)
add_folders(hfm_program cli)
target_link_libraries(hfm_program PRIVATE hfm)
target_link_options(hfm_program PRIVATE LINKER:--as-needed)
set_target_properties(hfm_program PROPERTIES OUTPUT_NAME hfm)
