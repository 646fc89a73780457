set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Fused multiply-adds would make float results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${HFM_WERROR}>:-Werror> $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
# GCC takes a source file inside a unity build for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# The kernels' portable instruction set is 128 bits wide. Highway's NEON code asks for the crypto extension, which no
# kernel uses, and GCC would not inline it into code that did not.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(HFM_KERNEL_OPTIONS -mssse3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  set(HFM_KERNEL_OPTIONS -march=armv8-a+crypto)
endif()
