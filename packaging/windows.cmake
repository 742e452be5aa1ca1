# llama.cpp for x86-64 Windows, built with MinGW. Name this file in CMAKE_TOOLCHAIN_FILE.
include("${CMAKE_CURRENT_LIST_DIR}/portable.cmake")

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
