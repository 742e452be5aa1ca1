# The instructions that a portable x86-64 build of llama.cpp may use: those of Haswell and Zen.
# Name this file in CMAKE_TOOLCHAIN_FILE, with the `native` cargo feature off.
#
# These options reach ggml's CPU kernels only, so Lariat can start on an older CPU and refuse it.
# The same flags in CFLAGS would reach code that runs before `main`.
foreach(instructions AVX AVX2 BMI2 F16C FMA)
  set(GGML_${instructions} ON CACHE BOOL "" FORCE)
endforeach()
