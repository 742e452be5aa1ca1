# llama.cpp and Opus for x86-64 Windows, built with MinGW. Name this file in CMAKE_TOOLCHAIN_FILE.
include("${CMAKE_CURRENT_LIST_DIR}/portable.cmake")

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++)

# These two would need libssp.
set(OPUS_STACK_PROTECTOR OFF CACHE BOOL "" FORCE)
set(OPUS_FORTIFY_SOURCE OFF CACHE BOOL "" FORCE)

# ggml drops this prefix on Windows, and rustc then cannot find its libraries.
set(CMAKE_STATIC_LIBRARY_PREFIX_C lib)
set(CMAKE_STATIC_LIBRARY_PREFIX_CXX lib)

# Of the tools, only libmtmd is needed.
set(LLAMA_BUILD_TOOLS OFF CACHE BOOL "" FORCE)
set(LLAMA_BUILD_MTMD ON CACHE BOOL "" FORCE)

# MinGW's headers lack these before version 11. The structure has the same fields as the process's.
add_compile_definitions(
  $<$<COMPILE_LANGUAGE:C>:THREAD_POWER_THROTTLING_STATE=PROCESS_POWER_THROTTLING_STATE>
  $<$<COMPILE_LANGUAGE:C>:THREAD_POWER_THROTTLING_CURRENT_VERSION=1>
  $<$<COMPILE_LANGUAGE:C>:THREAD_POWER_THROTTLING_EXECUTION_SPEED=1>)
