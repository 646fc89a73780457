# A folder includes only folders that stand before it here.
set(folders base parallel kernels io synth network learn measure heads detect tasks report sweep)

add_library(hfm STATIC)
add_library(hfm::hfm ALIAS hfm)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(hfm PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# Highway includes a kernel's source once for each instruction set.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${HFM_KERNEL_OPTIONS}")
# GCC would move addresses through vector registers, where they wait behind the multiplications.
set_property(SOURCE kernels/correlate.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
if(HFM_SANITIZE)
  # Otherwise every vector would live in checked memory, and the kernels would run a hundred times slower.
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize-address-use-after-scope)
endif()

# The presets are compiled in, so the program needs no file beside it.
file(GLOB preset_files CONFIGURE_DEPENDS tasks/presets/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
foreach(file IN LISTS preset_files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND presets "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "@presets@" @ONLY)

target_include_directories(hfm PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                               PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(hfm PRIVATE HFM_VERSION="${PROJECT_VERSION}")
target_compile_features(hfm PUBLIC cxx_std_20)
target_link_libraries(hfm PUBLIC $<BUILD_INTERFACE:hfm_dependencies> $<BUILD_INTERFACE:hfm_codecs>)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(hfm_program ${commands})
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP cli)
target_link_libraries(hfm_program PRIVATE hfm)
target_link_options(hfm_program PRIVATE LINKER:--as-needed)
set_target_properties(hfm_program PROPERTIES OUTPUT_NAME hfm)
set_target_properties(hfm hfm_program PROPERTIES UNITY_BUILD_MODE GROUP)
